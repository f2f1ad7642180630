"""From what a user types after `env=` to something that makes environments."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

import gymnasium

from dqn import usercode
from dqn.envs import finite
from dqn.envs.absent import AbsentEnv, is_absent
from dqn.envs.admission import Admitted, admit
from dqn.envs.atari import AtariEnvs
from dqn.envs.atari_gym import AtariGym
from dqn.envs.atari_modes import AtariMode
from dqn.envs.atari_names import Game, find_game, playable_games
from dqn.envs.gym import GymEnvs
from dqn.envs.interface import Envs, EnvSpec
from dqn.envs.layout import is_large
from dqn.envs.making import Maker, make_registered, with_arguments, with_wrappers
from dqn.envs.separate import MOST_IN_LOCKSTEP, SeparateEnvs
from dqn.errors import UserError, did_you_mean, user_path
from dqn.mdp import toy_text
from dqn.mdp.catalog import BUILT_IN, FILE_SUFFIXES, load_mdp, names_mdp
from dqn.mdp.model import MDP
from dqn.mdp.simulator import Simulator
from dqn.published.games import game_set
from dqn.schema import validate
from dqn.settings.env import EnvKeys
from dqn.settings.layers import DEFAULT_PROTOCOL, protocol_layer
from dqn.settings.protocol import AtariArgs, AtariProtocol

Kind = Literal["pixels", "grid", "vector", "finite"]


@dataclass(frozen=True)
class AtariTask:
    name: str
    game: Game
    keys: EnvKeys
    args: AtariArgs
    kind: Kind = "pixels"
    file: None = None

    @property
    def spec(self) -> EnvSpec:
        return self.admitted.spec

    @cached_property
    def admitted(self) -> Admitted:
        usual = {key.partition(".")[2]: v for key, v in protocol_layer(DEFAULT_PROTOCOL).items()}
        protocol = validate(AtariProtocol, usual)  # any will do
        if not self.keys.wrappers:
            return Admitted(self._emulators(1, protocol).spec, {})
        found = admit(self.keys, self.maker(protocol))
        if not is_large(found.spec.parts.picture):
            raise UserError(f"wrappers leave {found.spec.parts} of {self.name}.{self._hint}")
        return found

    def make(
        self, count: int, protocol: AtariProtocol | None, threads: int = 1, colour: bool = False
    ) -> Envs:
        assert protocol is not None
        if self.keys.wrappers:
            return GymEnvs(self.name, self.maker(protocol), count, self.spec)
        return self._emulators(count, protocol, threads, colour)

    def maker(self, protocol: AtariProtocol | None) -> Maker:
        assert protocol is not None
        bare = partial(AtariGym, partial(self._emulators, 1, protocol))
        return with_wrappers(bare, self.keys, self._hint)

    @property
    def _hint(self) -> str:
        return (
            " On Atari, wrappers get the protocol's grey frames, and must leave a picture. "
            f"For Gymnasium's own unprocessed game, write env=ale_py:ALE/{self.name}-v5."
        )

    def _emulators(
        self, count: int, protocol: AtariProtocol, threads: int = 1, colour: bool = False
    ) -> Envs:
        rules: dict[str, Any] = {
            "sticky": protocol.sticky,
            "noop_starts": protocol.noop_starts,
            "limit_frames": protocol.limit_frames,
            "full_picture": colour,
            "full_action_space": self.args.full_action_space,
        }
        if self.args.mode is not None or self.args.difficulty is not None:
            make_one = partial(AtariMode, self.game.rom, **rules | self.args.model_dump())
            return make_one() if count == 1 else SeparateEnvs(make_one, count, threads)
        if count <= MOST_IN_LOCKSTEP:
            return AtariEnvs(self.game.rom, count, threads=threads, **rules)
        return SeparateEnvs(partial(AtariEnvs, self.game.rom, 1, **rules), count, threads)


@dataclass(frozen=True)
class GymTask:
    name: str
    make_one: Maker
    admitted: Admitted
    file: None = None

    @property
    def spec(self) -> EnvSpec:
        return self.admitted.spec

    @property
    def kind(self) -> Kind:
        picture = self.spec.parts.picture
        return "pixels" if is_large(picture) else "grid" if picture else "vector"

    def make(self, count: int, protocol: AtariProtocol | None = None, threads: int = 1) -> Envs:
        return GymEnvs(self.name, self.make_one, count, self.spec)

    def maker(self, protocol: AtariProtocol | None = None) -> Maker:
        return self.make_one


@dataclass(frozen=True)
class FiniteTask:
    name: str
    mdp: MDP
    file: Path | None = None
    make_one: Maker | None = None
    """Of the Gymnasium environment whose table this is."""
    usual: dict[str, Any] = field(default_factory=dict)
    kind: Kind = "finite"

    @cached_property
    def spec(self) -> EnvSpec:
        return finite.describe(self.mdp)

    @property
    def admitted(self) -> Admitted:
        return Admitted(self.spec, self.usual)

    def make(self, count: int, protocol: AtariProtocol | None = None, threads: int = 1) -> Envs:
        make_one = partial(finite.FiniteEnv, Simulator(self.mdp))
        return GymEnvs(self.name, make_one, count, self.spec)

    def maker(self, protocol: AtariProtocol | None = None) -> Maker:
        return self.make_one or partial(finite.FiniteEnv, Simulator(self.mdp))


Task = AtariTask | GymTask | FiniteTask


def find_task(name: str, given: Mapping[str, Any] | None = None) -> Task:
    """`given` has more of `EnvKeys`, nested. Those that it lacks follow from the environment."""
    keys = validate(EnvKeys, {**(given or {}), "env": name})
    if toy_text.is_toy_text(name) and keys.wrappers:  # which its table knows nothing of
        return _gym_task(keys, partial(make_registered, toy_text.full_id(name)))
    if names_mdp(name):
        return _finite_task(keys)
    if is_absent(name):
        make, states = partial(AbsentEnv, name), AbsentEnv(name).states
        return GymTask(name, make, Admitted(states, {})) if states else _gym_task(keys, make)
    if usercode.names_code(name):
        source, _, entry = name.rpartition(":")
        usercode.import_source(source)
        registered = entry in gymnasium.registry
        return _gym_task(
            keys, partial(make_registered, entry) if registered else usercode.load(name)
        )
    _register_namespace(name)
    # An exact id comes first: Blackjack-v1 is not the Atari game.
    spec = gymnasium.registry.get(name)
    if spec is not None and "ale_py" not in str(spec.entry_point):
        return _gym_task(keys, partial(make_registered, name))
    if game := find_game(name):
        return _atari_task(game, keys.model_copy(update={"env": game.name}))
    ids = {s.name: s.id for s in gymnasium.registry.values() if "ale_py" not in str(s.entry_point)}
    if newest := {short.lower(): full for short, full in ids.items()}.get(name.lower()):
        return find_task(newest, given)
    if game_set(name):
        raise UserError(f"env={name} is a set of games. Sweep over it with -m.")
    hint = did_you_mean(name, [*playable_games(), *ids.values(), *BUILT_IN])
    raise UserError(
        f"env={name} is no Atari game, Gymnasium id, built-in MDP or MDP file.{hint} "
        f"If a package registers it, write env=PACKAGE:{name}."
    )


def _register_namespace(name: str) -> None:
    """MinAtar, for one, registers its ids through a plugin, which Gymnasium no longer loads."""
    namespace, slash, _ = name.partition("/")
    if slash and not any(known.startswith(f"{namespace}/") for known in gymnasium.registry):
        for plugin in metadata.entry_points(group="gymnasium.envs", name=namespace):
            plugin.load()()


def _gym_task(keys: EnvKeys, make: Maker) -> GymTask:
    make_one = with_wrappers(with_arguments(make, keys), keys)
    return GymTask(keys.env, make_one, admit(keys, make_one))


def _atari_task(game: Game, keys: EnvKeys) -> AtariTask:
    for name in keys.env_args.keys() - AtariArgs.model_fields.keys():
        raise UserError(
            f"env_args.{name}: an Atari game takes only {', '.join(AtariArgs.model_fields)}. For "
            f"the rest see protocol, or write env=ale_py:ALE/{game.name}-v5 for Gymnasium's own."
        )
    if not keys.wrappers:
        _refuse_readings(keys, "observation", "action_mask")
    try:
        args = validate(AtariArgs, keys.env_args)
    except UserError as error:
        raise UserError(f"env_args.{error}") from None
    return AtariTask(game.name, game, keys, args)


def _finite_task(keys: EnvKeys) -> FiniteTask:
    name, has_mask = keys.env, toy_text.gives_mask(keys.env)
    if keys.wrappers:
        raise UserError(f"wrappers need a Gymnasium environment, and {name} is a table. Drop them.")
    _refuse_readings(keys, "observation", *["action_mask"] * (not has_mask))
    masked = keys.action_mask if "action_mask" in keys.model_fields_set else has_mask
    mdp = load_mdp(name, env_args=keys.env_args, masked=masked)
    if toy_text.is_toy_text(name):
        make_one = with_arguments(partial(make_registered, toy_text.full_id(name)), keys)
        return FiniteTask(name, mdp, None, make_one, {"action_mask": has_mask})
    return FiniteTask(name, mdp, user_path(name) if name.lower().endswith(FILE_SUFFIXES) else None)


def _refuse_readings(keys: EnvKeys, *idle: str) -> None:
    for key in idle:
        if getattr(keys, key):
            raise UserError(f"{key} would change nothing here: {keys.env} is read in one way only.")
