"""Redraw the lectures' worked examples, and race the learners on two small MDPs.

python -m dqn.lectures
python -m dqn.lectures learners=false
python -m dqn.lectures mdp=my_mdp.yaml steps=50000 out=figures
"""

from dqn.cli.command import run_command
from dqn.errors import require_extra, user_path
from dqn.schema import Count, Section, Seed


class LectureKeys(Section):
    learners: bool = True
    """Also train the learners and draw their figure, which takes a few minutes."""
    mdp: str = "farm"
    """The MDP on which all the learners run. RiverSwim is drawn beside it."""
    steps: Count = 50_000
    """For each learner on that MDP."""
    seed: Seed = 0
    """Of every run."""
    out: str = "lectures"
    """The folder for learners.png and the runs behind it."""


def main(keys: LectureKeys) -> None:
    if keys.learners:
        require_extra("analysis", "matplotlib")
    from dqn.mdp.worked_examples import worked_examples

    print("| Example | Lecture | Ours | Agree |\n|---|---|---|---|")
    for row in worked_examples():
        print(f"| {row.what} | {row.lecture} | {row.ours} | {'yes' if row.agrees else 'NO'} |")
    if keys.learners:
        from dqn.analysis.learner_race import draw_race

        print(f"\nWrote {draw_race(keys.mdp, keys.steps, keys.seed, user_path(keys.out))}")


if __name__ == "__main__":
    run_command(__doc__, LectureKeys, main)
