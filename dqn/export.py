"""Write a policy as one ONNX file, which runs without this package or PyTorch, or a run's data.

python -m dqn.export run=runs/Pong/fast/seed0
python -m dqn.export run=runs/Pong/fast/seed0 checkpoint=best out=pong.onnx
python -m dqn.export run=runs/CartPole-v1/fast/seed0 what=replay out=steps.npz
"""

from dqn.cli.command import run_command
from dqn.cli.exports import ExportKeys, export


def main(keys: ExportKeys) -> None:
    out, content = export(keys)
    print(f"Wrote {out}. {content}")


if __name__ == "__main__":
    run_command(__doc__, ExportKeys, main)
