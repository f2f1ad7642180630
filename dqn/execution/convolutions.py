"""The gradients of a convolution, restated in the shapes that oneDNN computes soonest.

It is slow on few channels and on strides. Both go away if the columns within a stride are seen as
channels, which for maps laid out channels-last moves no data.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

Pair = Sequence[int]


def own_gradients(
    input: Tensor, weight: Tensor, gradient: Tensor, stride: Pair, padding: Pair
) -> tuple[Tensor, Tensor]:
    """Of the weight and of the bias, in float32."""
    _, of_weight, of_bias = _backward(input, weight, gradient, stride, padding, of_input=False)
    return _with_channels(of_weight, weight.shape[1]).float(), of_bias.float()


def input_gradient(
    input: Tensor, weight: Tensor, gradient: Tensor, stride: Pair, padding: Pair
) -> Tensor:
    if (*weight.shape[2:], *stride, *padding) == (4, 4, 2, 2, 1, 1):
        return _upsampled(weight, gradient)[..., 1 : 1 + input.shape[2], 1 : 1 + input.shape[3]]
    found, _, _ = _backward(input, weight, gradient, stride, padding, of_input=True)
    return _with_channels(found, weight.shape[1])


def _backward(
    input: Tensor, weight: Tensor, gradient: Tensor, stride: Pair, padding: Pair, of_input: bool
) -> tuple[Tensor, Tensor, Tensor]:
    down, across = stride
    if across > 1 and not (padding[1] or input.shape[3] % across or weight.shape[3] % across):
        input, weight = (_with_channels(each, across * each.shape[1]) for each in (input, weight))
        across = 1
    geometry = ((down, across), padding, (1, 1), False, (0, 0), 1)
    wanted = [of_input, not of_input, not of_input]
    return torch.ops.aten.convolution_backward.default(  # type: ignore[no-any-return]
        gradient, input, weight, [len(weight)], *geometry, wanted
    )


def _with_channels(maps: Tensor, channels: int) -> Tensor:
    """The same rows of numbers, cut into columns of that many channels."""
    count, present, height, _ = maps.shape
    if present == channels:
        return maps
    return maps.permute(0, 2, 3, 1).reshape(count, height, -1, channels).permute(0, 3, 1, 2)


def _upsampled(weight: Tensor, gradient: Tensor) -> Tensor:
    """A 4x4 convolution at stride 2, transposed: a 2x2 one for each place in a 2x2 block."""
    outputs, inputs = weight.shape[:2]
    by_place = weight.reshape(outputs, inputs, 2, 2, 2, 2).flip(2, 4).permute(3, 5, 1, 0, 2, 4)
    blocks = torch.conv2d(gradient, by_place.reshape(-1, outputs, 2, 2), padding=1)
    count, _, height, width = blocks.shape
    pixels = blocks.permute(0, 2, 3, 1).reshape(count, height, width, 2, -1).transpose(2, 3)
    return pixels.reshape(count, 2 * height, 2 * width, inputs).permute(0, 3, 1, 2)
