"""The keys shared by the commands that read a trained run."""

from pathlib import Path
from typing import TYPE_CHECKING

from dqn.errors import user_path
from dqn.runs.folder import RunFolder
from dqn.schema import Section
from dqn.settings.run import Consent

if TYPE_CHECKING:
    from dqn.analysis.policy import Policy


class _Weights(Section):
    run: str
    """The run folder."""
    checkpoint: str | int = "last"
    """last; best, in the evaluations during training; or the step of a snapshot."""


class TrainedRun(Consent, _Weights):
    @property
    def folder(self) -> Path:
        return user_path(self.run)

    def load(self, device: str = "cpu") -> "Policy":
        folder = RunFolder(self.folder)  # refuse a wrong one before PyTorch is imported
        folder.read_settings()
        folder.find_weights(self.checkpoint)
        from dqn.analysis.policy import load_policy

        return load_policy(self.run, self.checkpoint, device, self.trust, self.accept_changes)
