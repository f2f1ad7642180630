"""The keys shared by the commands that read a trained run."""

from pathlib import Path
from typing import TYPE_CHECKING

from dqn.pretrained import outputs_of, run_path
from dqn.runs.folder import RunFolder
from dqn.schema import Section
from dqn.settings.run import Consent

if TYPE_CHECKING:
    from dqn.analysis.policy import Policy


class _Weights(Section):
    run: str
    """A run folder, or pretrained:GAME."""
    checkpoint: str | int = "last"
    """last; best, in the evaluations during training; or the step of a snapshot."""


class TrainedRun(Consent, _Weights):
    @property
    def folder(self) -> Path:
        return run_path(self.run)

    @property
    def outputs(self) -> Path:
        return outputs_of(self.folder)

    def check(self) -> None:
        """Refuse a wrong folder or checkpoint, before PyTorch is imported."""
        folder = RunFolder(self.folder)
        folder.read_settings()
        folder.find_weights(self.checkpoint)

    def load(self, device: str = "cpu") -> "Policy":
        self.check()
        from dqn.analysis.policy import load_policy

        return load_policy(self.run, self.checkpoint, device, self.trust, self.accept_changes)
