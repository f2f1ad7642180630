"""Evaluation during training: by playing, or on a finite MDP against the exact solution."""

from typing import Any

import numpy as np

from dqn.basics import Array, MayStop
from dqn.envs.tasks import AtariTask, FiniteTask
from dqn.evaluation.play import play_games, summarize
from dqn.evaluation.screens import Camera
from dqn.mdp.model import MDP, named_q
from dqn.mdp.planning import evaluate, solve
from dqn.mdp.undiscounted import NeverEndsError
from dqn.runs.metrics import Metrics
from dqn.runtime.seeds import derive_seed
from dqn.training.agent import Agent
from dqn.training.experiment import Experiment

MOST_STATES_IN_SUMMARY = 10_000
SHARE_OF_STEPS, SHARE_OF_STEPS_ON_GPU = 0.125, 0.04
"""Evaluation steps for each training step. On the CPU, playing is far quicker than training."""
EARLIEST_CUT_STEPS = 2_000


class Examiner:
    def __init__(self, experiment: Experiment, cores: int, on_gpu: bool) -> None:
        self.steps_played = 0
        self._share = SHARE_OF_STEPS_ON_GPU if on_gpu else SHARE_OF_STEPS
        self._experiment, self._cores = experiment, cores
        task = experiment.task
        self._mdp = task.mdp if isinstance(task, FiniteTask) else None
        wanted = self._mdp is not None and experiment.settings.eval.every_steps
        self._exact_q = solve(self._mdp).q if self._mdp and wanted else np.zeros(0)

    def is_affordable(self, training_steps: int) -> bool:
        """Counted in steps, not seconds, so that two runs of one seed log the same."""
        thrifty = self._experiment.settings.eval.thrifty
        return not thrifty or self.steps_played <= self._share * training_steps

    def examine(self, agent: Agent, metrics: Metrics, may_stop: MayStop) -> dict[str, Any]:
        """Measure the agent, and keep its weights if they are the best so far."""
        if self._mdp:
            found = self._compare(self._mdp, agent)
            merit = found["policy_value"]
        else:
            found = self._play(agent, metrics, may_stop)
            merit = found["score"]
        folder = self._experiment.folder
        best = folder.read_weights("best")[1]["score"] if folder.has_weights("best") else -np.inf
        if merit is not None and merit >= best:
            folder.write_weights("best", agent.weights(), {"step": agent.steps, "score": merit})
        return found

    def learned_table(self, agent: Agent) -> dict[str, Any]:
        """The `Q` entry of the summary, where there is one."""
        if self._mdp is None or len(self._mdp.states) > MOST_STATES_IN_SUMMARY:
            return {}
        return {"Q": named_q(self._mdp, self._q_table(self._mdp, agent))}

    def _play(self, agent: Agent, metrics: Metrics, may_stop: MayStop) -> dict[str, Any]:
        settings, task = self._experiment.settings, self._experiment.task
        seed = derive_seed(settings.seed, "evaluation", agent.steps)
        games = play_games(
            agent.q_values,
            task,
            settings,
            settings.eval.episodes,
            seed,
            max_steps=self._longest_game(agent.steps),
            cores=self._cores,
            may_stop=may_stop,
        )
        self.steps_played += sum(len(game.actions) for game in games)
        if isinstance(task, AtariTask):
            metrics.clip(agent.steps, *Camera(task, settings).short_gif(games[0]))
        found = summarize(settings.env, games)
        return {"score": found["mean"]} | {
            key: found[key] for key in ("human_normalized", "truncated", "scores")
        }

    def _longest_game(self, training_steps: int) -> int | None:
        """An agent that has hardly trained can idle in every game until the time limit."""
        rules = self._experiment.settings.eval
        return max(EARLIEST_CUT_STEPS, training_steps // rules.episodes) if rules.thrifty else None

    def _compare(self, mdp: MDP, agent: Agent) -> dict[str, Any]:
        q = self._q_table(mdp, agent)
        try:
            policy_value = evaluate(mdp, q.argmax(axis=1)).start_value
        except NeverEndsError:  # at gamma 1, a policy that never finishes has no value
            policy_value = None
        q_error = float(np.abs(q[mdp.allowed] - self._exact_q[mdp.allowed]).max())
        return {"q_error": q_error, "policy_value": policy_value}

    def _q_table(self, mdp: MDP, agent: Agent) -> Array:
        depth = self._experiment.settings.agent.frame_stack
        return agent.q_values(np.arange(len(mdp.states))[:, None].repeat(depth, axis=1))
