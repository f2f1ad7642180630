"""What a game looked like, found by playing its seed and actions again."""

import io
from collections.abc import Iterator
from itertools import islice

import gymnasium
import numpy as np
from PIL import Image

from dqn.basics import FRAMES_PER_STEP, Array
from dqn.envs.actions import Actions
from dqn.envs.interface import Envs
from dqn.envs.tasks import AtariTask, Task
from dqn.errors import UserError
from dqn.evaluation.play import Game
from dqn.settings.run import Settings

CLIP_STEPS = 225


def play_again(env: Envs, game: Game) -> Iterator[Array]:
    """The frame from which each action was chosen."""
    frames = env.reset({0: game.seed})
    for action in game.actions:
        yield frames[0]
        env.send(np.array([action]))
        frames = env.receive().frames


class Camera:
    """Full-colour pictures of a task. Making one refuses a task that cannot be drawn."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.steps_per_second = 60 // FRAMES_PER_STEP
        self._film = self._film_gym
        if isinstance(task, AtariTask) and not settings.wrappers:
            self._atari, self._film = task.make(1, settings.protocol, colour=True), self._film_atari
        elif task.kind != "finite":
            try:
                self._gym = task.maker(settings.protocol)(render_mode="rgb_array")
                self._actions = Actions(task.name, self._gym.action_space)
                self._gym.reset()
                if self._gym.render() is None:
                    raise NotImplementedError("it renders nothing")
            except (gymnasium.error.Error, TypeError, NotImplementedError) as error:
                raise UserError(f"{task.name} cannot be drawn: {error}") from None
            self.steps_per_second = self._gym.metadata.get("render_fps", self.steps_per_second)
        else:
            raise UserError(f"{task.name} is a finite MDP, which has no picture.")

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
            screen = np.asarray(self._gym.render())
            if screen.dtype.kind == "f" and screen.max() <= 1:  # as MinAtar draws
                screen = screen * 255
            yield screen.astype(np.uint8, copy=False)
            self._gym.step(self._actions[action])
