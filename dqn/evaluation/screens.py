"""What a game looked like, found by playing its seed and actions again."""

import io
from collections.abc import Callable, Iterator
from itertools import islice

import gymnasium
import numpy as np
from PIL import Image

from dqn.basics import FRAMES_PER_STEP, Array
from dqn.envs.actions import Actions
from dqn.envs.checked import GymEnv
from dqn.envs.interface import Envs
from dqn.envs.tasks import AtariTask, Task
from dqn.errors import UserError
from dqn.evaluation.play import Game
from dqn.settings.run import Settings

CLIP_STEPS = 225
ATARI_STEPS_PER_SECOND = 60 // FRAMES_PER_STEP


def play_again(env: Envs, game: Game) -> Iterator[Array]:
    """The frame from which each action was chosen."""
    frames = env.reset({0: game.seed})
    for action in game.actions:
        yield frames[0]
        env.send(np.array([action]))
        frames = env.receive().frames


def drawable(task: Task, make: Callable[..., GymEnv]) -> GymEnv:
    """An environment of the task that renders, or a refusal."""
    if task.kind == "finite":
        raise UserError(f"{task.name} is a finite MDP, which has no picture.")
    try:
        env = make(render_mode="rgb_array")
        env.reset()
        if env.render() is None:
            raise NotImplementedError("it renders nothing")
    except (gymnasium.error.Error, TypeError, NotImplementedError) as error:
        raise UserError(f"{task.name} cannot be drawn: {error}") from None
    return env


def screen_of(env: GymEnv) -> Array:
    """[height, width, 3], in bytes."""
    screen = np.asarray(env.render())
    if screen.dtype.kind == "f" and screen.max() <= 1:  # as MinAtar draws
        screen = screen * 255
    return screen.astype(np.uint8, copy=False)


def steps_per_second(env: GymEnv) -> float:
    return float(env.metadata.get("render_fps") or ATARI_STEPS_PER_SECOND)


class Camera:
    """Full-colour pictures of a task. Making one refuses a task that cannot be drawn."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.steps_per_second: float = ATARI_STEPS_PER_SECOND
        if isinstance(task, AtariTask) and not settings.wrappers:
            self._atari, self._film = task.make(1, settings.protocol, colour=True), self._film_atari
        else:
            self._gym = drawable(task, lambda **options: task.maker(settings.protocol)(**options))
            self._film, self.steps_per_second = self._film_gym, steps_per_second(self._gym)
            self._actions = Actions(task.name, self._gym.action_space)

    def screens(self, game: Game) -> Iterator[Array]:
        """[height, width, 3], one for each action."""
        return self._film(game)

    def short_gif(self, game: Game) -> tuple[bytes, int, int]:
        """The start of a game as a GIF, with its height and width."""
        first, *rest = (
            Image.fromarray(screen).quantize(64, Image.Quantize.FASTOCTREE)
            for screen in islice(self.screens(game), CLIP_STEPS)
        )
        gif, duration = io.BytesIO(), 1000 / self.steps_per_second
        first.save(gif, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
        return gif.getvalue(), first.height, first.width

    def _film_atari(self, game: Game) -> Iterator[Array]:
        return play_again(self._atari, game)

    def _film_gym(self, game: Game) -> Iterator[Array]:
        self._gym.reset(seed=game.seed)
        for action in game.actions:
            yield screen_of(self._gym)
            self._gym.step(self._actions[action])
