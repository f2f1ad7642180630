"""Stable-Baselines3's DQN at the 2015 arithmetic. Prints its steps a second.

python -m benchmarks.peer GAME SECONDS ENVS DEVICE
"""

import sys
import time

import ale_py
import gymnasium
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

WARMUP_STEPS = 512


def steps_per_second(game: str, seconds: float, envs: int, device: str) -> float:
    gymnasium.register_envs(ale_py)
    # The wrapper skips 4 frames itself, so the emulator must skip none.
    games = make_atari_env(
        f"ALE/{game}-v5",
        envs,
        seed=0,
        env_kwargs={"frameskip": 1, "repeat_action_probability": 0.25},
    )
    model = DQN(
        "CnnPolicy",
        VecFrameStack(games, 4),
        buffer_size=50_000,
        learning_starts=WARMUP_STEPS,
        batch_size=32,
        train_freq=max(4 // envs, 1),
        gradient_steps=max(envs // 4, 1),
        target_update_interval=8_000,
        exploration_initial_eps=0.01,
        exploration_final_eps=0.01,
        device=device,
        seed=0,
    )
    model.learn(WARMUP_STEPS + 128)

    def counts() -> tuple[float, int, int, int]:
        frames = sum(env.unwrapped.ale.getFrameNumber() for env in games.envs)  # type: ignore[attr-defined]
        return time.perf_counter(), model.num_timesteps, model._n_updates, frames

    before = counts()
    while time.perf_counter() - before[0] < seconds:
        model.learn(128, reset_num_timesteps=False)
    elapsed, steps, updates, frames = (now - was for now, was in zip(counts(), before, strict=True))
    # Resets add a few frames. Skipping twice would give 16 a step, and not skipping 1.
    if not 3.9 < frames / steps < 4.5 or steps != 4 * updates:
        sys.exit(f"Not the same arithmetic: {frames} frames, {steps} steps, {updates} updates.")
    return steps / elapsed


if __name__ == "__main__":
    print(steps_per_second(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]), sys.argv[4]))
