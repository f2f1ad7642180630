"""Full-colour pictures of a game, made by playing its seed and actions again."""

import io
from collections.abc import Iterator
from itertools import islice

import numpy as np
from PIL import Image

from dqn.analysis.play import Game
from dqn.basics import Array
from dqn.envs.atari import FRAMES_PER_STEP
from dqn.envs.interface import Envs
from dqn.envs.tasks import AtariTask
from dqn.settings.run import Settings

STEPS_PER_SECOND = 60 // FRAMES_PER_STEP
CLIP_STEPS = 225


def play_again(env: Envs, game: Game) -> Iterator[Array]:
    """The frame before each action, and then the last one."""
    yield env.reset({0: game.seed})[0]
    for action in game.actions:
        env.send(np.array([action]))
        step = env.receive()
        yield (step.final_frames if step.ended[0] else step.frames)[0]


def short_gif(task: AtariTask, settings: Settings, game: Game) -> tuple[bytes, int, int]:
    """The start of a game as a GIF, with its height and width."""
    screens = islice(play_again(task.make(1, settings.protocol, colour=True), game), CLIP_STEPS)
    first, *rest = (
        Image.fromarray(screen).quantize(64, Image.Quantize.FASTOCTREE) for screen in screens
    )
    gif = io.BytesIO()
    first.save(gif, "GIF", append_images=rest, duration=1000 // STEPS_PER_SECOND, loop=0, save_all=True)
    return gif.getvalue(), first.height, first.width
