"""The code files and data that shape a run beside its settings, known by their content."""

from collections.abc import Iterable
from itertools import filterfalse

import gymnasium

from dqn import usercode
from dqn.code_identity import identify
from dqn.errors import UserError
from dqn.mdp.catalog import names_mdp
from dqn.settings.run import Settings

OFFLINE = "agent.offline"

Digests = dict[str, str]


def named_code(settings: Settings, to_train: bool = False) -> list[str]:
    """The user's own classes and functions, which opening the run would import."""
    is_at_hand = names_mdp(settings.env) or settings.env.startswith(usercode.factories.__name__)
    env = "" if is_at_hand else settings.env
    names = [settings.agent.network.kind, settings.agent.loss, env, *settings.wrappers]
    return list(filter(usercode.names_code, names + settings.agent.own_parts * to_train))


def identify_run(settings: Settings) -> Digests:
    """Callbacks are read afresh too, but shape nothing."""
    identify_code(settings.callbacks)
    return identify_code([*named_code(settings, to_train=True), settings.env])


def identify_code(references: Iterable[str]) -> Digests:
    """From now on these names give the code that is in their files now."""
    digests: Digests = {}
    for reference in filterfalse(names_mdp, references):
        source, _, name = reference.rpartition(":")
        if source:
            digests |= identify(source, name)
        if source and reference not in usercode.given_objects:
            usercode.import_source(source)
            digests |= identify(source, name)  # which may have added to sys.path
        spec = gymnasium.registry.get(name)
        if spec and isinstance(spec.entry_point, str):  # an id that the user's code registered
            module, _, maker = spec.entry_point.partition(":")
            digests |= identify(module, maker, if_installed=False)
    return digests


def carry_on(run: str, stored: Digests, now: Digests, accept_changes: bool) -> Digests:
    """The record of a run that goes on. One that ran two versions is unlike a run of either."""
    record = dict(stored)
    for name, digest in now.items():
        if name in stored and stored[name].endswith(digest):
            continue
        if name in stored and not accept_changes:
            what, goes_on = name, "use the new code all the same"
            if name == OFFLINE:
                what, goes_on = f"The data of {name}", "go on with the data that it began with"
            raise UserError(
                f"{what} has changed since {run} began. Put it back, train in a new run_dir, "
                f"or add accept_changes=true to {goes_on}."
            )
        if name != OFFLINE:  # the run has its own copy of the data
            record[name] = f"{stored.get(name, 'unknown')}+{digest}"
    return record
