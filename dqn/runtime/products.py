"""Matrix products, by the quickest of the libraries that PyTorch carries."""

import torch
from torch import Tensor

LARGE_MATRIX = 100_000
"""In elements. Below this, setting oneDNN up costs more than it saves."""


def suits_onednn(matrix: Tensor) -> bool:
    """PyTorch gives float32 products to MKL, which on AMD's processors runs at half the speed."""
    return matrix.is_cpu and matrix.numel() >= LARGE_MATRIX and torch.backends.mkldnn.is_available()


def times_transposed(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """`left @ right.T + bias`, on the CPU and with no gradient."""
    if left.dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return torch.nn.functional.linear(left, right, bias)
    return torch.ops.mkldnn._linear_pointwise(left, right, bias, "none", [], "")  # type: ignore[no-any-return]
