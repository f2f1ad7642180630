"""Picture what a network learned: a map of its last hidden layer, and one game's value over time.

python -m dqn.explain run=runs/SpaceInvaders/fast/seed0
python -m dqn.explain run=runs/SpaceInvaders/fast/seed0 episodes=10 points=5000 out=figures
"""

from pydantic import Field

from dqn.cli.command import run_command
from dqn.cli.trained_run import TrainedRun
from dqn.errors import require_extra, user_path
from dqn.schema import Count, Seed


class ExplainKeys(TrainedRun):
    episodes: Count = 4
    """Games from which the map's states are drawn. The best one is traced."""
    points: int = Field(1500, ge=10, le=20_000)
    """The most states on the map."""
    seed: Seed = 0
    """Of the games and of t-SNE."""
    out: str | None = None
    """The folder for map.png and trace.png; by default explain/ in the run folder."""


def main(keys: ExplainKeys) -> None:
    require_extra("analysis", "matplotlib", "sklearn")
    policy = keys.load()
    from dqn.analysis.explanation import explain

    out = user_path(keys.out) if keys.out else keys.outputs / "explain"
    for path in explain(policy, out, keys.episodes, keys.points, keys.seed):
        print(f"Wrote {path}")


if __name__ == "__main__":
    run_command(__doc__, ExplainKeys, main)
