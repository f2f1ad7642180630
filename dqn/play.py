"""Watch an agent play in a window, beside each action's Q and the value over time.

python -m dqn.play run=pretrained:SpaceInvaders
python -m dqn.play run=runs/Pong/fast/seed0     (while it trains, each game has its newest weights)

P pauses, N takes one step, Tab takes the controls or gives them back, R restarts and Esc quits.
On Atari you play with the arrows and the space bar; elsewhere with an action's digit.
"""

import os

from dqn.cli.command import run_command
from dqn.cli.trained_run import TrainedRun
from dqn.digits import significant
from dqn.schema import Count, Fraction, Positive, Seed


class PlayKeys(TrainedRun):
    speed: Positive = 1.0
    """1 is real time."""
    epsilon: Fraction | None = None
    """The share of random actions. By default the protocol's, and 0 off Atari."""
    seed: Seed = 0
    """Of the games."""
    max_steps: Count | None = None
    """Close the window after this many steps, over all games."""


def main(keys: PlayKeys) -> None:
    keys.check()
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    from dqn.analysis.live.window import require_display, watch

    require_display(keys.run)
    from dqn.analysis.live.game import LiveGame

    game = LiveGame(keys.load, keys.checkpoint, keys.seed, keys.epsilon)
    for score in watch(game, keys.speed, keys.max_steps):
        print(f"Game {game.number}: {significant(score)}", flush=True)


if __name__ == "__main__":
    run_command(__doc__, PlayKeys, main)
