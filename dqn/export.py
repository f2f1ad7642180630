"""Write a policy as one ONNX file, which runs without this package or PyTorch.

python -m dqn.export run=runs/Pong/fast/seed0
python -m dqn.export run=runs/Pong/fast/seed0 checkpoint=best out=pong.onnx
"""

from dqn.cli.command import run_command
from dqn.cli.trained_run import TrainedRun
from dqn.errors import UserError, require_extra, user_path


class ExportKeys(TrainedRun):
    out: str | None = None
    """The file to write; by default policy.onnx in the run folder."""


def main(keys: ExportKeys) -> None:
    require_extra("export", "onnx", "onnxscript")
    out = user_path(keys.out) if keys.out else keys.folder / "policy.onnx"
    if out.suffix != ".onnx":
        raise UserError(f"out={keys.out} should end in .onnx.")
    policy = keys.load()
    from dqn.analysis.onnx_file import write_onnx

    write_onnx(policy, out)
    print(f"Wrote {out}. Input: {policy.spec.frame_dtype} {('batch', *policy.observation_shape)}.")


if __name__ == "__main__":
    run_command(__doc__, ExportKeys, main)
