"""The keys shared by the commands that read a trained run."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dqn.runs.folder import RunFolder
from dqn.schema import Section

if TYPE_CHECKING:
    from dqn.analysis.policy import Policy


class TrainedRun(Section):
    run: str
    """The run folder."""
    checkpoint: Literal["last", "best"] = "last"
    """last, or the best in the evaluations during training."""
    trust: bool = False
    """Import the network, loss or environment that the run names in a Python file."""

    @property
    def folder(self) -> Path:
        return Path(self.run).expanduser()

    def load(self, device: str = "cpu") -> "Policy":
        RunFolder(self.folder).read_settings()  # refuse a wrong folder before PyTorch is imported
        from dqn.analysis.policy import load_policy

        return load_policy(self.run, self.checkpoint, device, self.trust)
