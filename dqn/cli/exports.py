"""What `dqn.export` and `api.export` do."""

from pathlib import Path
from typing import Literal

from dqn.cli.trained_run import TrainedRun
from dqn.errors import UserError, require_extra, user_path


class ExportKeys(TrainedRun):
    what: Literal["policy", "replay"] = "policy"
    """policy, or replay: the stored transitions, as agent.offline reads them."""
    out: str | None = None
    """The file to write; by default policy.onnx or replay.npz in the run folder."""


def export(keys: ExportKeys) -> tuple[Path, str]:
    """Returns the file, and a sentence on what it holds."""
    suffix, write = (".onnx", _policy) if keys.what == "policy" else (".npz", _replay)
    out = user_path(keys.out) if keys.out else keys.outputs / f"{keys.what}{suffix}"
    if out.suffix != suffix:
        raise UserError(f"out={keys.out} should end in {suffix} for what={keys.what}.")
    return out, write(keys, out)


def _policy(keys: ExportKeys, out: Path) -> str:
    require_extra("export", "onnx", "onnxscript")
    policy = keys.load()
    from dqn.analysis.onnx_file import write_onnx

    write_onnx(policy, out)
    return f"Input: {policy.spec.frame_dtype} {('batch', *policy.observation_shape)}."


def _replay(keys: ExportKeys, out: Path) -> str:
    if keys.checkpoint != "last":
        raise UserError(f"A run keeps only its last replay. Drop checkpoint={keys.checkpoint}.")
    from dqn.data.npz import require_replaceable
    from dqn.training.experiment import open_experiment

    require_replaceable(out)
    experiment = open_experiment(keys.run, keys)
    from dqn.analysis.replay_file import write_replay

    return f"It holds {write_replay(experiment, out):,} transitions."
