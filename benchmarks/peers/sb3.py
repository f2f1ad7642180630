"""Stable-Baselines3, which has DQN alone."""

from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

from benchmarks import peers


def make(recipe: str, game: str, envs: int, device: str) -> peers.Peer:
    games = make_atari_env(f"ALE/{game}-v5", envs, seed=0, env_kwargs=peers.EMULATOR)
    model = DQN(
        "CnnPolicy",
        VecFrameStack(games, 4),
        buffer_size=peers.CAPACITY,
        learning_starts=peers.WARMUP_STEPS,
        batch_size=peers.BATCH,
        train_freq=max(peers.STEPS_PER_UPDATE // envs, 1),
        gradient_steps=max(envs // peers.STEPS_PER_UPDATE, 1),
        target_update_interval=8_000,
        exploration_initial_eps=0.01,
        exploration_final_eps=0.01,
        device=device,
        seed=0,
    )
    model.learn(peers.WARMUP_STEPS)

    def advance() -> tuple[int, int]:
        steps, updates = model.num_timesteps, model._n_updates
        model.learn(4 * peers.ROUND_STEPS, reset_num_timesteps=False)
        return model.num_timesteps - steps, model._n_updates - updates

    return peers.Peer(advance, lambda: sum(e.unwrapped.ale.getFrameNumber() for e in games.envs))
