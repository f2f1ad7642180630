"""Evaluation during training: by playing, or on a finite MDP against the exact solution."""

import json
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import numpy as np

from dqn.basics import Array, Episode, MayStop, State
from dqn.envs.tasks import AtariTask, FiniteTask
from dqn.errors import UserError
from dqn.evaluation.play import Arena, summarize
from dqn.evaluation.screens import CLIP_STEPS, Camera
from dqn.mdp import display
from dqn.mdp.model import MDP, named_q
from dqn.mdp.planning import evaluate, solve
from dqn.mdp.undiscounted import NeverEndsError
from dqn.runs.folder import LOG
from dqn.runs.log_file import whole_lines
from dqn.runs.metrics import Metrics
from dqn.runs.version1 import may_be_cut
from dqn.runtime.seeds import derive_seed
from dqn.training.agent import Agent
from dqn.training.best import Best
from dqn.training.experiment import Experiment

MOST_STATES_IN_SUMMARY = 10_000
SHARE_OF_STEPS, SHARE_OF_STEPS_ON_GPU = 0.125, 0.04
"""Evaluation steps for each training step. On the CPU, playing is far quicker than training."""
FIRST_ALLOWANCE_STEPS = 20_000
"""One evaluation may be expected to play as many steps as training has, and at least these."""
RESET_AS_STEPS = 400
"""What seeding an emulator costs."""


class Evaluator:
    def __init__(self, experiment: Experiment, cores: int, on_gpu: bool) -> None:
        self._steps_played = 0
        self._game_steps = 0.0
        """The mean length of the last evaluation's games."""
        self._longest_training_game = 0
        self._share = SHARE_OF_STEPS_ON_GPU if on_gpu else SHARE_OF_STEPS
        self._experiment, self._best, task = experiment, Best(experiment.folder), experiment.task
        self._arena = Arena(task, experiment.settings, cores)
        self._mdp = task.mdp if isinstance(task, FiniteTask) else None
        wanted = self._mdp is not None and experiment.settings.eval.every_steps
        self._exact_q = solve(self._mdp).q if self._mdp and wanted else np.zeros(0)

    def is_affordable(self, training_steps: int) -> bool:
        """Counted in steps, not seconds, so that two runs of one seed log the same."""
        thrifty = self._experiment.settings.eval.thrifty
        return not thrifty or self._steps_played <= self._share * training_steps

    def measure(self, agent: Agent, metrics: Metrics, may_stop: MayStop) -> dict[str, Any]:
        """Measure the agent, and keep its weights if they are the best so far."""
        if self._mdp:
            found = self._compare(self._mdp, agent)
            merit = found["policy_value"]
        else:
            found = self._play(agent, metrics, may_stop)
            merit = found["score"]
        if merit is not None:
            self._best.consider(agent.weights(), agent.steps, merit)
        return found

    def watch(self, episodes: list[Episode]) -> None:
        if self._mdp is None:
            self._longest_training_game = max(
                [self._longest_training_game, *(e.length for e in episodes)]
            )

    def state(self) -> State:
        return {
            "evaluation_steps": self._steps_played,
            "game_steps": self._game_steps,
            "longest_training_game": self._longest_training_game,
            "best": self._best.state(),
        }

    def restore(self, state: State) -> None:
        self._steps_played = int(state["evaluation_steps"])
        if "best" in state:
            self._game_steps = float(state["game_steps"])
            self._longest_training_game = int(state["longest_training_game"])
            self._best.restore(state["best"])
        else:
            self._best.adopt_file(partial(self._was_whole, last_kept=int(state["evaluated"])))

    def _was_whole(self, step: int, last_kept: int) -> bool:
        """Of an evaluation in format version 1, where thrifty ones cut their games."""
        rules, folder = self._experiment.settings.eval, self._experiment.folder
        if step > last_kept:  # the end of the run, whose line the log is about to drop
            return False
        limit = self._experiment.task.spec.time_limit or self._arena.limit_steps
        if not rules.thrifty or max(2_000, step // rules.episodes) >= limit:
            return True
        lines = (json.loads(line) for at, line in whole_lines(folder.path / LOG) if at == step)
        if any(line["kind"] == "eval" and not may_be_cut(line, rules.thrifty) for line in lines):
            return True
        folder.set_results_aside(later_than=-1)
        return False

    def learned_table(self, agent: Agent) -> dict[str, Any]:
        """The `Q` entry of the summary, where there is one."""
        if self._mdp is None or len(self._mdp.states) > MOST_STATES_IN_SUMMARY:
            return {}
        return {"Q": named_q(self._mdp, self._q_table(self._mdp, agent))}

    def learned_text(self, agent: Agent) -> str:
        """The table, for people. With evaluation off, only a small MDP is solved for this."""
        assert self._mdp is not None
        q, distance = self._q_table(self._mdp, agent), None
        if not self._exact_q.size and len(q) <= MOST_STATES_IN_SUMMARY:
            with suppress(UserError):  # at gamma 1 there may be no Q*
                self._exact_q = solve(self._mdp).q
        if self._exact_q.size:
            distance = self._q_error(self._mdp, q)
        return display.learned(self._mdp, q, distance)

    def _play(self, agent: Agent, metrics: Metrics, may_stop: MayStop) -> dict[str, Any]:
        settings, task = self._experiment.settings, self._experiment.task
        seed = derive_seed(settings.seed, "evaluation", agent.steps)
        count = self._affordable_games(agent.steps)
        games = self._arena.play(agent.q_values, count, seed, may_stop=may_stop)
        steps = sum(len(game.actions) for game in games)
        self._steps_played += steps
        self._game_steps = steps / count
        if isinstance(task, AtariTask):
            metrics.clip(agent.steps, *self._camera.short_gif(games[0]))
            self._steps_played += (count + 1) * RESET_AS_STEPS + CLIP_STEPS
        found = summarize(settings.game, games)
        fields = {key: found[key] for key in ("human_normalized", "truncated", "scores")}
        return {"score": found["mean"], **fields, "limit_steps": self._arena.limit_steps}

    def _affordable_games(self, training_steps: int) -> int:
        """Settled before any is played, since stopping on their lengths would bias the mean."""
        settings = self._experiment.settings
        if not settings.eval.thrifty:
            return settings.eval.episodes
        # On Atari, an agent that has hardly trained can idle in every game until the time limit.
        at_first = 0 if settings.protocol else self._longest_training_game
        length = self._game_steps or at_first or self._arena.limit_steps
        allowance = max(training_steps, FIRST_ALLOWANCE_STEPS)
        return max(1, min(int(allowance / length), settings.eval.episodes))

    @cached_property
    def _camera(self) -> Camera:
        return Camera(self._experiment.task, self._experiment.settings)

    def _compare(self, mdp: MDP, agent: Agent) -> dict[str, Any]:
        q = self._q_table(mdp, agent)
        try:
            policy_value = evaluate(mdp, q.argmax(axis=1)).start_value
        except NeverEndsError:  # at gamma 1, a policy that never finishes has no value
            policy_value = None
        return {"q_error": self._q_error(mdp, q), "policy_value": policy_value}

    def _q_error(self, mdp: MDP, q: Array) -> float:
        return float(np.abs(q[mdp.allowed] - self._exact_q[mdp.allowed]).max())

    def _q_table(self, mdp: MDP, agent: Agent) -> Array:
        depth = self._experiment.settings.agent.frame_stack
        return agent.q_values(np.arange(len(mdp.states))[:, None].repeat(depth, axis=1))
