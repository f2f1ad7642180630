"""What a person sees while a run goes on."""

import sys
import time
from typing import Any

from tqdm import tqdm

from dqn import usercode
from dqn.digits import significant
from dqn.envs.absent import is_absent
from dqn.errors import as_command
from dqn.training.experiment import Experiment
from dqn.training.sources import named_code

PLAIN_LINE_SECONDS = 30
NOTEBOOK_COLUMNS = 100


def announcement(experiment: Experiment, device: str, memory: str, steps_done: int) -> str:
    settings, folder = experiment.settings, experiment.folder.path
    in_runs = folder.parts[:1] == ("runs",)
    fork = settings.origin.fork_from
    forked_at = f" at step {fork.step:,}" if fork and fork.step else ""
    lines = {
        "game" if settings.protocol else "env": settings.game,
        **({"wrappers": ", ".join(settings.wrappers)} if settings.wrappers else {}),
        **_as_understood(experiment),
        "recipe": settings.agent.name,
        **({"protocol": settings.protocol.name} if settings.protocol else {}),
        **({"start from": settings.start_from} if settings.start_from else {}),
        **({"fork of": fork.path + forked_at} if fork else {}),
        **({"data": data} if (data := settings.agent.offline) else {}),
        "device": device,
        "memory": memory,
        "run folder": f"{folder}"
        + (f" (continuing from step {steps_done:,})" if steps_done else ""),
        "curves": as_command("tensorboard", "--logdir", "runs" if in_runs else folder),
    }
    return "\n".join(f"{name:<11} {value}" for name, value in lines.items())


def _as_understood(experiment: Experiment) -> dict[str, str]:
    spec, settings = experiment.task.spec, experiment.settings
    seen = str(spec.parts) if spec.allowed is None else f"one of {len(spec.allowed):,} states"
    if (depth := settings.agent.frame_stack) > 1:
        seen += f"; the last {depth} are stacked"
    masked = ", of which a mask allows some" * settings.action_mask
    return {"observation": seen, "actions": f"{len(spec.action_names):,}{masked}"}


class Progress:
    """A bar on a terminal or in a notebook; elsewhere a plain line now and then."""

    def __init__(self, steps: int, budget: int, seconds_left: float, quiet: bool) -> None:
        self._first_step, self._budget, self._seconds_left = steps, budget, seconds_left
        self._started = self._shown = time.monotonic()
        self._quiet = quiet
        self._bar: tqdm[Any] | None = None
        in_notebook = "ipykernel" in sys.modules  # whose output obeys a carriage return too
        if (sys.stdout.isatty() or in_notebook) and not quiet:
            self._bar = tqdm(
                total=budget,
                initial=min(steps, budget),
                file=sys.stdout,
                ncols=NOTEBOOK_COLUMNS if in_notebook else None,
                dynamic_ncols=not in_notebook,
                bar_format="{percentage:3.0f}%|{bar}| {desc}",
            )

    def show(self, steps: int, score: float | None, last: bool = False) -> None:
        now = time.monotonic()
        if self._quiet or not (
            last or now - self._shown > (0.25 if self._bar else PLAIN_LINE_SECONDS)
        ):
            return
        self._shown, elapsed = now, now - self._started
        rate = (steps - self._first_step) / elapsed
        left = min((self._budget - steps) / max(rate, 1e-9), self._seconds_left - elapsed)
        text = (
            f"{steps:,}/{self._budget:,} steps, {significant(rate, 2)}/s, "
            f"score {'-' if score is None else significant(score)}, "
            f"{tqdm.format_interval(max(left, 0)) if rate else '?'} left"
        )
        if self._bar is None:
            print(text, flush=True)
        else:
            self._bar.n = min(steps, self._budget)
            self._bar.set_description_str(text)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def next_step(experiment: Experiment) -> str:
    """What to do with a run that has finished."""
    settings, folder = experiment.settings, experiment.folder.path
    if settings.env.startswith(usercode.factories.__name__):
        return "Score it with: api.evaluate(api.load_policy(run.path))"
    keys = as_command(f"run={folder}", *["trust=true"] * bool(named_code(settings)))
    if is_absent(settings.env):
        return f"Export it with: python -m dqn.export {keys}"
    return f"Score it with: python -m dqn.evaluate {keys}"
