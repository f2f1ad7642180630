"""Score a trained agent, and perhaps record it."""

from pathlib import Path
from typing import Any

from dqn.analysis.policy import Policy
from dqn.errors import require_extra, user_path
from dqn.evaluation.play import Arena, Game, summarize
from dqn.evaluation.screens import Camera
from dqn.outputs import require_free
from dqn.runtime.lanes import open_lanes
from dqn.runtime.limits import usable_cores


def evaluate(
    policy: Policy,
    episodes: int = 30,
    epsilon: float | None = None,
    seed: int = 0,
    max_steps: int | None = None,
    video: str | Path | None = None,
) -> dict[str, Any]:
    """Whole-game raw scores under the run's protocol. `video` is an MP4 file for the best game."""
    settings, task = policy.experiment.settings, policy.experiment.task
    if video:
        require_extra("analysis", "av")
        video = user_path(video)
        require_free(video)
        camera = Camera(task, settings)
    games = play(policy, episodes, seed, epsilon, max_steps)
    result = {"env": settings.env, "step": policy.step} | summarize(settings.game, games)
    if video:
        from dqn.analysis.video import write_video

        best = max(games, key=lambda game: game.score)
        write_video(Path(video), camera.screens(best), camera.steps_per_second)
        result |= {"video": str(video), "video_score": best.score}
    return result


def play(
    policy: Policy,
    count: int,
    seed: int,
    epsilon: float | None = None,
    max_steps: int | None = None,
) -> list[Game]:
    settings, task = policy.experiment.settings, policy.experiment.task
    with open_lanes(0, kernel_threads=1):  # the cores go to whole games
        arena = Arena(task, settings, usable_cores())
        return arena.play(policy.q_values, count, seed, epsilon, max_steps)
