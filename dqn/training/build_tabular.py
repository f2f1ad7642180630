"""From settings to a tabular agent."""

from dqn.envs.tasks import FiniteTask
from dqn.mdp import tabular
from dqn.mdp.model_based import ModelBased
from dqn.training.experiment import Experiment


def build_tabular(experiment: Experiment) -> tabular.TabularAgent:
    assert isinstance(experiment.task, FiniteTask)
    agent, name = experiment.settings.agent, experiment.settings.agent.exploration.parameter
    common = (
        experiment.task.mdp,
        tabular.boltzmann if name == "temperature" else tabular.epsilon_greedy,
        name,
        agent.exploration_at,
        agent.round_steps,
        experiment.settings.seed,
    )
    if agent.method == "model_based":
        return ModelBased(*common)
    if isinstance(agent.alpha, float):
        return tabular.QLearning(*common, alpha=agent.alpha, slowdown=0)
    slowdown = 1 if agent.alpha == "visits" else 1 / agent.horizon
    return tabular.QLearning(*common, alpha=1, slowdown=slowdown)
