"""A command that meets a stored run: is it the same experiment, though the defaults have moved?

A run is known by what its user chose. All its other settings were defaults, and it keeps them.
"""

from typing import Any

from dqn.envs.tasks import find_task
from dqn.runs import version1
from dqn.runs.folder import RunFolder
from dqn.settings.effect import idle_keys
from dqn.settings.env import READING_KEYS
from dqn.settings.layers import settle
from dqn.settings.run import Settings
from dqn.training.request import Request
from dqn.usercode import names_code

ALWAYS_CHOSEN = ("seed", "start_from", "env_args.", "wrapper", "agent.name", "protocol.name")


class EarlierRun:
    def __init__(self, folder: RunFolder, request: Request) -> None:
        self.folder, self.stored, self._request = folder, folder.read_settings(), request
        self._given = request.typed.keys() | request.own_recipe.keys()
        self._chosen = set(self.stored.origin.chosen or ())
        self.task = request.task
        """As the stored run reads it."""
        theirs, ours = self.stored.env_keys(), request.settings.env_keys()
        differing = {key for key in ours if ours[key] != theirs[key]}
        if differing and differing <= set(READING_KEYS) and self.stored.env == self.task.name:
            self.task = find_task(self.task.name, theirs)
        if self.stored.origin.chosen is None:
            own_recipe = bool(request.own_recipe)
            kind = self.task.kind.replace("grid", "vector")  # that version had no grids
            self._chosen = version1.chosen_keys(self.stored, kind, own_recipe)
        self._theirs = _in_effect(self.stored, self.task.kind)
        self._ours = _in_effect(request.settings, request.task.kind)
        self.moved = {
            key: value
            for key, value in self._theirs.items()
            if self._ours.get(key, value) != value and key != "env"
        }
        """Its settings that today's defaults would give otherwise."""

    def conflict(self) -> str | None:
        """What makes it another experiment, as in "seed=0, not 1"."""
        asked, task = self._request.settings, self._request.task
        if not self.folder.played(task.name, task.file):
            copy = self.folder.mdp_copy()
            theirs = f"the file saved as {copy.name}" if copy else self.stored.env
            return f"env={theirs}, not {task.name}"
        if fork := self.stored.origin.fork_from:
            return f"fork_from={fork.path}, not None"
        other_recipe = not self._request.has_recipe_of(self._chosen)
        stored, wanted = self.stored.learning_keys(), asked.learning_keys()
        for key in (key for key in wanted | stored if key != "env"):
            was, now = stored.get(key), wanted.get(key)
            if key in self._given or key.startswith(ALWAYS_CHOSEN):
                if was != now:
                    return f"{key}={was}, not {now}"
                if key in self._ours and key not in self._theirs:
                    return f"{key} unused, not {now}"
                continue
            # Code counts as chosen, so that it is imported only if the command names it too.
            was_chosen = other_recipe or key in self._chosen or names_code(str(was))
            if was_chosen and key in self._theirs and was != self._ours.get(key):
                return f"{key}={was}, not {self._ours.get(key, 'unused')}"
        return None

    def settings(self) -> Settings:
        """Its own, but for the budgets, periods and machine that the user sets or used to."""
        asked = self._request.settings
        kept = asked.flat().keys() - {*self._chosen, *self._given, "eval.thrifty", "callbacks"}
        kept = (kept | asked.learning_keys().keys()) - {"env"}
        return settle(asked.flat() | {k: v for k, v in self.stored.flat().items() if k in kept})

    def chosen(self) -> tuple[str, ...]:
        earlier = self.stored.learning_keys().keys() & self._chosen
        return tuple(sorted(earlier | set(self._request.chosen)))

    @property
    def newly_typed(self) -> set[str]:
        return self._request.typed.keys() - self._chosen


def _in_effect(settings: Settings, kind: str) -> dict[str, Any]:
    idle = idle_keys(settings, kind)
    return {key: value for key, value in settings.learning_keys().items() if key not in idle}
