"""Tianshou's DQN, Rainbow and IQN, with its own Atari networks and wrappers."""

import gymnasium
from tianshou.algorithm import DQN, IQN, RainbowDQN
from tianshou.algorithm.modelfree.c51 import C51Policy
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.modelfree.iqn import IQNPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, PrioritizedVectorReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.env.atari.atari_network import DQNet, RainbowNet
from tianshou.env.atari.atari_wrapper import frame_stack_buffer_options, wrap_deepmind
from tianshou.utils.net.discrete import ImplicitQuantileNetwork
from tianshou.utils.torch_utils import policy_within_training_step, torch_train_mode

from benchmarks import peers


def _algorithm(recipe: str, space: gymnasium.spaces.Discrete) -> DQN | IQN | RainbowDQN:
    shape = {"c": 4, "h": 84, "w": 84, "action_shape": [space.n]}
    acting = {"action_space": space, "eps_training": 0.01}
    learning = {"optim": AdamOptimizerFactory(6.25e-5), "target_update_freq": 2_000}
    if recipe == "rainbow":
        policy = C51Policy(model=RainbowNet(**shape, noisy_std=0.1), **acting)
        return RainbowDQN(policy=policy, n_step_return_horizon=3, **learning)
    if recipe == "iqn":
        torso = DQNet(**shape, features_only=True)
        model = ImplicitQuantileNetwork(
            preprocess_net=torso, action_shape=[space.n], hidden_sizes=[512]
        )
        policy = IQNPolicy(model=model, online_sample_size=64, target_sample_size=64, **acting)
        return IQN(policy=policy, n_step_return_horizon=3, **learning)
    policy = DiscreteQLearningPolicy(model=DQNet(**shape), **acting)
    return DQN(policy=policy, is_double=False, **learning)


def make(recipe: str, game: str, envs: int, device: str) -> peers.Peer:
    made = [gymnasium.make(f"ALE/{game}-v5", **peers.EMULATOR) for _ in range(envs)]
    games = DummyVectorEnv([lambda env=env: wrap_deepmind(env, episode_life=False) for env in made])
    algorithm = _algorithm(recipe, made[0].action_space).to(device)
    options = frame_stack_buffer_options(4)
    if recipe == "rainbow":
        buffer = PrioritizedVectorReplayBuffer(peers.CAPACITY, envs, alpha=0.5, beta=0.4, **options)
    else:
        buffer = VectorReplayBuffer(peers.CAPACITY, envs, **options)
    collector = Collector(algorithm, games, buffer, exploration_noise=True)
    collector.collect(n_step=peers.WARMUP_STEPS, random=True, reset_before_collect=True)

    def advance() -> tuple[int, int]:
        with policy_within_training_step(algorithm.policy):
            steps = collector.collect(n_step=peers.ROUND_STEPS).n_collected_steps
            updates = steps // peers.STEPS_PER_UPDATE
            with torch_train_mode(algorithm):
                for _ in range(updates):
                    algorithm.update(buffer, peers.BATCH)
        return steps, updates

    return peers.Peer(advance, lambda: sum(env.unwrapped.ale.getFrameNumber() for env in made))
