"""From what a user types after `env=` to something that makes environments."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import gymnasium

from dqn import usercode
from dqn.envs import finite
from dqn.envs.admission import admit
from dqn.envs.atari import AtariEnvs
from dqn.envs.atari_names import Game, find_game, playable_games
from dqn.envs.checked import GymEnv
from dqn.envs.gym import GymEnvs
from dqn.envs.interface import Envs, EnvSpec
from dqn.envs.separate import MOST_IN_LOCKSTEP, SeparateEnvs
from dqn.errors import UserError, did_you_mean, user_path
from dqn.mdp.catalog import BUILT_IN, FILE_SUFFIXES, load_mdp, names_mdp
from dqn.mdp.model import MDP
from dqn.mdp.simulator import Simulator
from dqn.published.games import game_set
from dqn.settings.protocol import AtariProtocol

Kind = Literal["pixels", "vector", "finite"]


@dataclass(frozen=True)
class AtariTask:
    name: str
    game: Game
    kind: Kind = "pixels"
    file: None = None

    @cached_property
    def spec(self) -> EnvSpec:
        return AtariEnvs(self.game.rom, 1, sticky=0, noop_starts=0, limit_frames=1).spec

    def make(
        self, count: int, protocol: AtariProtocol | None, threads: int = 1, colour: bool = False
    ) -> Envs:
        assert protocol is not None
        make = partial(
            AtariEnvs,
            self.game.rom,
            sticky=protocol.sticky,
            noop_starts=protocol.noop_starts,
            limit_frames=protocol.limit_frames,
            full_picture=colour,
        )
        if count <= MOST_IN_LOCKSTEP:
            return make(count, threads=threads)
        return SeparateEnvs(partial(make, 1), count, threads)


@dataclass(frozen=True)
class GymTask:
    name: str
    make_one: Callable[..., GymEnv]
    spec: EnvSpec
    file: None = None

    @property
    def kind(self) -> Kind:
        return "pixels" if self.spec.is_image else "vector"

    def make(self, count: int, protocol: AtariProtocol | None = None, threads: int = 1) -> Envs:
        return GymEnvs(self.name, self.make_one, count, self.spec)


@dataclass(frozen=True)
class FiniteTask:
    name: str
    mdp: MDP
    file: Path | None = None
    kind: Kind = "finite"

    @cached_property
    def spec(self) -> EnvSpec:
        return finite.describe(self.mdp)

    def make(self, count: int, protocol: AtariProtocol | None = None, threads: int = 1) -> Envs:
        make_one = partial(finite.FiniteEnv, Simulator(self.mdp))
        return GymEnvs(self.name, make_one, count, self.spec)


Task = AtariTask | GymTask | FiniteTask


def find_task(name: str) -> Task:
    if names_mdp(name):
        is_file = name.lower().endswith(FILE_SUFFIXES)
        return FiniteTask(name, load_mdp(name), user_path(name) if is_file else None)
    if usercode.names_code(name):
        source, _, entry = name.rpartition(":")
        usercode.import_source(source)
        registered = entry in gymnasium.registry
        return _gym_task(name, partial(_make_quietly, entry) if registered else usercode.load(name))
    # An exact id comes first: Blackjack-v1 is not the Atari game.
    spec = gymnasium.registry.get(name)
    if spec is not None and "ale_py" not in str(spec.entry_point):
        return _gym_task(name, partial(_make_quietly, name))
    if game := find_game(name):
        return AtariTask(game.name, game)
    ids = {s.name: s.id for s in gymnasium.registry.values() if "ale_py" not in str(s.entry_point)}
    if newest := {short.lower(): full for short, full in ids.items()}.get(name.lower()):
        return find_task(newest)
    if game_set(name):
        raise UserError(f"env={name} is a set of games. Sweep over it with -m.")
    hint = did_you_mean(name, [*playable_games(), *ids.values(), *BUILT_IN])
    raise UserError(f"env={name} is no Atari game, Gymnasium id, built-in MDP or MDP file.{hint}")


def _gym_task(name: str, make_one: Callable[..., GymEnv]) -> GymTask:
    return GymTask(name, make_one, admit(name, make_one))


def _make_quietly(name: str, **options: object) -> GymEnv:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        return gymnasium.make(name, disable_env_checker=True, **options)  # type: ignore[arg-type]
