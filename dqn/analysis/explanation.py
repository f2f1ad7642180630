"""What goes into the pictures of `dqn.explain`: the states, their values, and telling moments."""

from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from sklearn.manifold import TSNE

from dqn.analysis import explanation_figures as figures
from dqn.analysis.policy import Policy
from dqn.analysis.scoring import play
from dqn.basics import Array
from dqn.envs.interface import FrameStack
from dqn.envs.tasks import FiniteTask
from dqn.errors import UserError
from dqn.evaluation.play import Game
from dqn.evaluation.screens import Camera, play_again
from dqn.networks.q_network import QNetwork
from dqn.outputs import require_free, save_signed
from dqn.runtime.seeds import derive_seed, stream

MAP_SAMPLES = 8
RISE_STEPS = 10


class Reading(NamedTuple):
    """The network on each step of one game."""

    game: Game
    q: Array
    hidden: Array
    captions: list[str]


def explain(
    policy: Policy, out: Path, episodes: int = 4, points: int = 1500, seed: int = 0
) -> list[Path]:
    """Write map.png and trace.png into `out`."""
    if not isinstance(policy.network, QNetwork):
        raise UserError(
            "This run learned a table, which has no hidden layer. See Q in summary.json."
        )
    map_file, trace_file = out / "map.png", out / "trace.png"
    require_free(map_file, trace_file)
    settings = policy.experiment.settings
    camera = None
    with suppress(UserError):  # what cannot be drawn is shown as text
        camera = Camera(policy.experiment.task, settings)
    readings = [_read(policy, policy.network, game) for game in play(policy, episodes, seed)]

    def views(reading: Reading, steps: list[int]) -> list[Array | str]:
        if camera is None or not steps:
            return [reading.captions[step] for step in steps]
        screens = enumerate(islice(camera.screens(reading.game), max(steps) + 1))
        found = {step: screen for step, screen in screens if step in steps}
        return [found[step] for step in steps]

    places = np.array([(i, step) for i, r in enumerate(readings) for step in range(len(r.q))])
    kept = stream(seed, "map").permutation(len(places))[:points]
    places = places[kept]
    if len(kept) < MAP_SAMPLES:
        raise UserError(f"The games gave only {len(kept)} states for a map. Raise episodes.")
    values = np.concatenate([r.q.max(axis=1) for r in readings])[kept]
    positions = _embed(np.concatenate([r.hidden for r in readings])[kept], seed)
    chosen = np.argsort(values)[np.linspace(0, len(kept) - 1, MAP_SAMPLES).astype(int)]
    samples: dict[int, Array | str] = {}
    for number, reading in enumerate(readings):
        own = [point for point in chosen.tolist() if places[point, 0] == number]
        samples |= dict(zip(own, views(reading, places[own, 1].tolist()), strict=True))

    best = max(readings, key=lambda reading: reading.game.score)
    moments = telling_moments(best.q)
    title = f"{settings.env}, {settings.agent.name} at step {policy.step:,}"
    out.mkdir(parents=True, exist_ok=True)
    save_signed(figures.state_map(title, positions, values, samples), map_file)
    trace = figures.value_trace(
        f"{title}: a game that scored {best.game.score:,g}",
        best.q,
        policy.action_names,
        moments,
        views(best, list(moments)),
    )
    save_signed(trace, trace_file)
    return [map_file, trace_file]


def telling_moments(q: Array) -> dict[int, str]:
    """Steps, in order, with what is special about each. They keep apart where the game allows."""
    values = q.max(axis=1)
    later = values[np.minimum(np.arange(len(values)) + RISE_STEPS, len(values) - 1)]
    merits = {
        "highest value": values,
        "the action matters most": values - np.where(np.isfinite(q), q, np.inf).min(axis=1),
        "before the sharpest fall": values - later,
        "lowest value": -values,
    }
    moments, free, gap = {}, np.ones(len(values), bool), len(values) // 30
    for name, merit in merits.items():
        if free.any():
            step = int(np.where(free, merit, -np.inf).argmax())
            moments[step] = name
            free[max(0, step - gap) : step + gap + 1] = False
    return dict(sorted(moments.items()))


def _read(policy: Policy, network: QNetwork, game: Game) -> Reading:
    settings, task = policy.experiment.settings, policy.experiment.task
    blank = np.zeros((1, *policy.spec.frame_shape), policy.spec.frame_dtype)
    stack, stacks, captions = FrameStack(blank, settings.agent.frame_stack), [], []
    for step, frame in enumerate(play_again(task.make(1, settings.protocol), game)):
        stack.push(frame[None], np.array([False]))
        stacks.append(stack.observations[0].copy())
        captions.append(
            task.mdp.states[int(frame)] if isinstance(task, FiniteTask) else f"step {step}"
        )
    q, hidden = [], []
    for first in range(0, len(stacks), 64):
        block = np.stack(stacks[first : first + 64])
        q.append(policy.q_values(block))
        with torch.no_grad():
            units = network.last_hidden(torch.as_tensor(block, device=policy.device))
        hidden.append((units.mean(1) if units.ndim == 3 else units).cpu().numpy())
    return Reading(game, np.concatenate(q), np.concatenate(hidden), captions)


def _embed(hidden: Array, seed: int) -> Array:
    """Equal states share one point; t-SNE would scatter them."""
    distinct, where = np.unique(hidden, axis=0, return_inverse=True)
    if len(distinct) < 4:
        return np.column_stack([where, where]).astype(float)
    tsne = TSNE(
        perplexity=min(30, (len(distinct) - 1) / 3),
        max_iter=500,
        random_state=derive_seed(seed, "t-SNE"),
    )
    return np.asarray(tsne.fit_transform(distinct)[where])
