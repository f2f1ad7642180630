"""Widening the gaps between actions, so that noise does not reorder them; and undoing that."""

from typing import NamedTuple

from torch import Tensor


class Widening(NamedTuple):
    """Advantage learning (Bellemare et al., 2016), or Munchausen's term (Vieillard et al., 2020).

    A network whose labels include the bonus settles at Q + bonus. The best actions keep their
    values, and the gaps to the others widen by 1 / (1 - scale).
    """

    scale: float = 0.0
    floor: float = 0.0
    temperature: float | None = None
    """With one, gaps are measured from the soft maximum."""

    def bonus(self, values: Tensor) -> Tensor:
        """scale * max(Q(s, a) - max Q(s, .), floor), from and to [B, actions]."""
        if self.temperature is None:
            gaps = values - values.amax(1, keepdim=True)
        else:
            gaps = self.temperature * (values / self.temperature).log_softmax(1)
        return self.scale * gaps.clamp(min=self.floor)

    def undo(self, values: Tensor) -> Tensor:
        """Q itself. The order of the actions stays."""
        return values - self.bonus(values) if self.scale else values
