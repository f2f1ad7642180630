"""Makes a user's torso fit for an update: it must not draw at random, mix its examples or move."""

import warnings

from torch import nn


def settled(torso: nn.Module) -> nn.Module:
    """`torso`, with dropout and batch statistics off, and with weights that keep their place."""
    for layer in torso.eval().modules():
        if isinstance(layer, nn.RNNBase):
            _settle_recurrent(layer)
    return torso


def _settle_recurrent(layer: nn.RNNBase) -> None:
    # cuDNN differentiates only in training mode, which without dropout computes the same.
    layer.training, layer.dropout = True, 0.0
    # On CUDA each call of this moves the weights, and many a `forward` calls it. The optimizer and
    # the graphs would be left with the old ones. Unflattened, they cost cuDNN one copy a pass.
    layer.flatten_parameters = _leave_in_place  # type: ignore[method-assign]
    warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous chunk")


def _leave_in_place() -> None:
    """Not a lambda, so that the network can still be pickled."""
