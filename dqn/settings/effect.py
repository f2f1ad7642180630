"""Which keys change nothing, given the others. Such a key is refused if the user sets it."""

from collections.abc import Iterator

from dqn.settings.agent import AgentSettings
from dqn.settings.run import Settings
from dqn.usercode import names_code

Rule = tuple[object, str, str]
"""If the first holds, then the keys (under `agent.`, by prefix) have no effect, for this reason."""

FOR_TABLES = "name method gamma exploration warmup_steps collect_steps alpha"


def idle_keys(settings: Settings, kind: str | None) -> dict[str, str]:
    """Each with its reason. With no `kind`, only those idle on every kind of environment."""
    agent, idle = settings.agent, {}
    rules = [*_parts_not_in_use(agent), *(_not_for_this_kind(settings, kind) if kind else ())]
    for key in settings.learning_keys():
        if not key.startswith("agent."):
            continue
        name = key.removeprefix("agent.")
        reasons = [why for holds, names, why in rules if holds and _is_under(name, names)]
        for_tables = FOR_TABLES + " envs" * (agent.envs == 1)
        if agent.method != "fitted_q" and not _is_under(name, for_tables):
            reasons.insert(0, f"agent={agent.name} learns a table, one step at a time")
        if reasons:
            idle[key] = reasons[0]
    return idle


def _is_under(name: str, names: str) -> bool:
    return any(f"{name}.".startswith(f"{prefix}.") for prefix in names.split())


def _parts_not_in_use(agent: AgentSettings) -> Iterator[Rule]:
    head, target, exploration = agent.head.kind, agent.target, agent.exploration
    yield agent.method != "q_learning", "alpha", "it is for agent=tabular"
    yield head != "scalar", "loss", f"agent.head={head} has a loss of its own"
    yield head == "scalar", "head.atoms", "it needs another agent.head than scalar"
    yield head != "categorical", "head.limit", "it needs agent.head=categorical"
    yield head not in ("quantile", "implicit"), "head.kappa", "it needs a head of quantiles"

    plain = target.kind not in ("advantage", "munchausen")
    yield plain, "target.scale target.floor", f"agent.target={target.kind} widens no gaps"
    yield target.double and names_code(target.kind), "target.double", "it is for the built-in rules"
    yield not plain and not target.scale, "target.floor", "agent.target.scale is 0"
    not_soft = target.kind != "munchausen"
    yield not_soft, "target.temperature target.online_gaps", "it needs agent.target=munchausen"
    yield agent.target_rate, "target_every_steps", "agent.target_rate moves the target instead"
    if agent.target_rate == 1 or not (agent.target_every_steps or agent.target_rate):
        why = "it needs a target network: set agent.target_every_steps"
        yield target.double, "target.double", why
        yield agent.play_frozen, "play_frozen", why
        yield True, "target.online_gaps", why
    one_step = agent.n_steps == 1 and not agent.trace
    yield one_step, "cut_after_steps", "it needs agent.n_steps or agent.trace"

    prioritized = agent.sampler.kind == "prioritized"
    yield (
        not prioritized,
        "sampler.exponent sampler.correction",
        "it needs agent.sampler=prioritized",
    )
    yield not agent.sampler.exponent, "sampler.correction", "agent.sampler.exponent is 0"
    if agent.replay_capacity <= agent.envs:
        yield agent.n_steps > 1, "n_steps", "the replay holds one step of each environment"
    yield agent.replay_capacity == 1, "sampler", "the replay holds one step"

    constant_rate = agent.optimizer.final_rate in (None, agent.optimizer.rate)
    yield constant_rate, "optimizer.decay_steps", "it needs another agent.optimizer.final_rate"
    yield agent.optimizer.kind == "rmsprop", "optimizer.beta2", "it is Adam's"
    yield agent.reset.kind == "never", "reset.every_steps", "it needs agent.reset=full or partial"
    yield agent.reset.kind != "partial", "reset.keep", "it needs agent.reset=partial"
    if names_code(agent.network.kind):
        yield True, "network.channels network.centre", "it is for the built-in torsos"

    if agent.method != "fitted_q" and exploration.kind == "uniform":
        yield True, "warmup_steps", "it only delays a table's exploration schedule"
    yield agent.offline, "exploration overlap bonus", "agent.offline plays only to evaluate"
    for kind, ramp in (("epsilon_greedy", "epsilon"), ("boltzmann", "temperature")):
        in_use = exploration.kind != "uniform" and exploration.parameter == ramp
        yield not in_use, f"exploration.{ramp}", f"it needs agent.exploration={kind}"
    ramps = {
        "exploration.epsilon": exploration.epsilon,
        "exploration.temperature": exploration.temperature,
        "sampler.correction": agent.sampler.correction,
    }
    for name, line in ramps.items():
        yield line.start == line.end, f"{name}.decay_steps", f"agent.{name} starts where it ends"


def _not_for_this_kind(settings: Settings, kind: str) -> Iterator[Rule]:
    agent, protocol = settings.agent, settings.protocol
    yield agent.life_loss and not protocol, "life_loss", "only Atari games have lives"
    if protocol and protocol.life_loss:
        yield not agent.life_loss, "life_loss", "protocol.life_loss asks for it"
    if kind in ("pixels", "grid") or names_code(agent.network.kind):
        return
    why = f"it is for pictures, and {settings.env} shows none"
    yield True, "network.kind network.channels", why
    yield agent.optimizer.kind == "muon", "optimizer.kind", why
    if kind == "finite":
        why = "the network sees only the state's number"
        yield agent.network.centre, "network.centre", why
        yield agent.frame_stack > 1, "frame_stack", why
