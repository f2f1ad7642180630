"""The keys shared by the commands that read a trained run."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from dqn.errors import user_path
from dqn.runs.folder import RunFolder
from dqn.schema import Section
from dqn.settings.run import Consent

if TYPE_CHECKING:
    from dqn.analysis.policy import Policy


class _Weights(Section):
    run: str
    """The run folder."""
    checkpoint: Literal["last", "best"] = "last"
    """last, or the best in the evaluations during training."""


class TrainedRun(Consent, _Weights):
    @property
    def folder(self) -> Path:
        return user_path(self.run)

    def load(self, device: str = "cpu") -> "Policy":
        RunFolder(self.folder).read_settings()  # refuse a wrong folder before PyTorch is imported
        from dqn.analysis.policy import load_policy

        return load_policy(self.run, self.checkpoint, device, self.trust, self.accept_changes)
