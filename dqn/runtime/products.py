"""Matrix products, by the quickest of the libraries that PyTorch carries."""

import torch
from torch import Tensor

LARGE_MATRIX = 100_000
"""In elements. Below this, setting oneDNN up costs more than it saves."""


def suits_onednn(matrix: Tensor) -> bool:
    """PyTorch gives float32 products to MKL, which on AMD's processors runs at half the speed."""
    return matrix.is_cpu and matrix.numel() >= LARGE_MATRIX and torch.backends.mkldnn.is_available()


def times_transposed(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right.T`, on the CPU and with no gradient."""
    return torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")  # type: ignore[no-any-return]
