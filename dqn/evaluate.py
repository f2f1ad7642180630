"""Score a trained agent on whole games, under the protocol of its run.

python -m dqn.evaluate run=runs/Pong/fast/seed0
python -m dqn.evaluate run=runs/Pong/fast/seed0 checkpoint=best episodes=100 format=json
python -m dqn.evaluate run=runs/Pong/fast/seed0 episodes=1 video=true
"""

import json
from typing import Any, Literal

from dqn.cli.command import run_command
from dqn.cli.trained_run import TrainedRun
from dqn.digits import side_by_side, significant
from dqn.schema import Count, DeviceName, Fraction, Seed


class EvaluateKeys(TrainedRun):
    episodes: Count = 30
    """How many games."""
    epsilon: Fraction | None = None
    """The share of random actions. By default the protocol's, and 0 off Atari."""
    seed: Seed = 0
    """No seed gives the games that chose the best checkpoint."""
    max_steps: Count | None = None
    """Cut games sooner than the protocol does."""
    video: bool = False
    """Record the best game to video.mp4 in the run folder."""
    device: DeviceName = "auto"
    """auto, cpu, mps, cuda or cuda:N."""
    format: Literal["table", "json"] = "table"
    """table or json."""


def main(keys: EvaluateKeys) -> None:
    policy = keys.load(keys.device)
    from dqn.analysis.scoring import evaluate

    video = keys.outputs / "video.mp4" if keys.video else None
    result = evaluate(policy, keys.episodes, keys.epsilon, keys.seed, keys.max_steps, video)
    print(json.dumps(result) if keys.format == "json" else _table(result))


def _table(result: dict[str, Any]) -> str:
    scores = result["scores"]
    mean, *interval = side_by_side(result["mean"], *(result["interval"] or ()))
    lowest, highest = side_by_side(min(scores), max(scores))
    rows = {
        "agent": f"{result['env']} at step {result['step']:,}",
        "games": f"{len(scores)}, of which {result['truncated']} met the time limit",
        "mean score": mean + (f" (95% interval {' to '.join(interval)})" if interval else ""),
        "range": f"{lowest} to {highest}",
    }
    if result["human_normalized"] is not None:
        rows["human-normalized"] = f"{significant(100 * result['human_normalized'])}%"
    if "video" in result:
        rows["video"] = f"{result['video']} (the best game: {highest})"
    return "\n".join(f"{name:<17} {value}" for name, value in rows.items())


if __name__ == "__main__":
    run_command(__doc__, EvaluateKeys, main)
