"""The user's own parts of an agent: from their names to objects, checked where they plug in."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dqn import usercode
from dqn.agent.exploration import Moment
from dqn.agent.loss import Forward, Term
from dqn.agent.targets import Predict, TargetRule
from dqn.basics import Array
from dqn.errors import UserError
from dqn.networks.heads import Backup
from dqn.replay.batches import Batch


class Setup(NamedTuple):
    """What a part's `setup` method is told, if it has one."""

    observations: Tensor
    """From random play, [256 or fewer, stack, *frame], on the CPU."""
    features: int
    """Of the torso's output."""
    actions: int
    gamma: float


class Parts:
    """One object for each name, however many doors it is named at."""

    def __init__(
        self, references: Iterable[str], args: Mapping[str, Mapping[str, Any]], setup: Setup
    ) -> None:
        self.by_reference: dict[str, Any] = {}
        for reference in dict.fromkeys(references):
            part = usercode.make(reference, args)
            if hasattr(part, "setup"):
                part.setup(setup)
            self.by_reference[reference] = part

    def modules(self, references: Iterable[str]) -> nn.ModuleList:
        found = (self.by_reference.get(reference) for reference in dict.fromkeys(references))
        return nn.ModuleList(part for part in found if isinstance(part, nn.Module))

    def rule(self, reference: str) -> TargetRule:
        td_target = usercode.door(reference, self.by_reference[reference], "td_target")

        def checked(batch: Batch, online: Predict, target: Predict) -> Backup:
            found = td_target(batch, online, target)
            if not isinstance(found, Backup):
                raise UserError(
                    f"{reference} should return Backup(rewards, discounts, next_values)."
                )
            after = found.next_atoms[:, None] if found.next_atoms.ndim == 1 else found.next_atoms
            for field in (found.rewards, found.discounts, after.select(-1, 0)):
                _require_one_each(reference, field, batch)
            return found._replace(next_atoms=after)

        return checked

    def term(self, reference: str) -> Term:
        loss = usercode.door(reference, self.by_reference[reference], "loss")

        def checked(batch: Batch, forward: Forward) -> Tensor:
            found: Tensor = loss(batch, forward)
            is_one_for_all = isinstance(found, Tensor) and not found.ndim
            return found if is_one_for_all else _require_one_each(reference, found, batch)

        return checked

    def bonus(self, reference: str) -> Callable[[Batch], Array]:
        bonus = usercode.door(reference, self.by_reference[reference], "bonus")

        def checked(batch: Batch) -> Array:
            found = _require_one_each(reference, torch.as_tensor(bonus(batch)), batch).detach()
            if not found.isfinite().all():
                raise UserError(f"{reference} gave a bonus that is not finite.")
            return found.cpu().numpy()

        return checked

    def exploration(self, reference: str) -> Callable[[Array, Moment], Array]:
        choose = usercode.door(reference, self.by_reference[reference], "choose")

        def checked(q: Array, moment: Moment) -> Array:
            actions, allowed = np.array(choose(q.copy(), moment)), ~np.isneginf(q)
            fits = actions.shape == q.shape[:1] and actions.dtype.kind in "iu"
            if not (fits and ((np.arange(q.shape[1]) == actions[:, None]) & allowed).any(1).all()):
                raise UserError(
                    f"{reference} should return an allowed action from 0 to {q.shape[1] - 1} for "
                    f"each of the {len(q)} environments, not {actions}."
                )
            return actions.astype(np.int64)

        return checked


def _require_one_each(reference: str, found: object, batch: Batch) -> Tensor:
    if not isinstance(found, Tensor) or found.shape != batch.actions.shape:
        shape = list(found.shape) if isinstance(found, Tensor) else type(found).__name__
        raise UserError(
            f"{reference} should give one number for each example, [{len(batch.actions)}], "
            f"not {shape}."
        )
    return found
