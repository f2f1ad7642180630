"""The report's folder. Only files that a report wrote, and nobody changed, are ever replaced."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from dqn.errors import UserError
from dqn.runs.files import write_atomically

MANIFEST = ".report-files"


@dataclass(frozen=True)
class ReportFolder:
    path: Path

    def check_free(self, names: Iterable[str]) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise UserError(f"out={self.path} is a file. Name a folder.")
        ours = self._own_files()
        for name in names:
            if name not in ours and (self.path / name).exists():
                raise UserError(
                    f"{self.path / name} is not a report's, or was edited, and would be "
                    "overwritten. Move it, or choose another out."
                )

    def replace(self, files: Mapping[str, bytes]) -> None:
        """Write a report, and remove what is left of the last one."""
        self.check_free(files)
        self.path.mkdir(parents=True, exist_ok=True)
        for name in self._own_files():
            (self.path / name).unlink()
        # The manifest comes first, so that the next report can clear up after a crash.
        manifest = "".join(f"{_entry(name, content)}\n" for name, content in files.items())
        for name, content in {MANIFEST: manifest.encode(), **files}.items():
            write_atomically(self.path / name, content)

    def _own_files(self) -> set[str]:
        if not (self.path / MANIFEST).exists():
            return set()
        entries = set((self.path / MANIFEST).read_text(errors="replace").splitlines())
        names = {entry.partition("  ")[2] for entry in entries}
        listed = (file for file in self.path.iterdir() if file.name in names and file.is_file())
        return {file.name for file in listed if _entry(file.name, file.read_bytes()) in entries}


def _entry(name: str, content: bytes) -> str:
    return f"{hashlib.sha256(content).hexdigest()}  {name}"
