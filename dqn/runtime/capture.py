"""CUDA graphs, used only after they have been seen to agree with the plain code."""

import logging
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

Step = Callable[..., Tensor]
Recorder = Callable[[Step, Sequence[Tensor]], Step]

log = logging.getLogger(__name__)


def record_graph(step: Step, example: Sequence[Tensor]) -> Step:
    """Record the kernels of `step`. The result of one replay is overwritten by the next."""
    inputs = [tensor.clone() for tensor in example]
    graph = torch.cuda.CUDAGraph()
    # A stream for each graph: cuBLAS keeps one workspace a stream, and graphs replay side by side.
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for _ in range(3):  # libraries must allocate and choose their kernels before recording
            step(*inputs)
        with torch.cuda.graph(graph, stream=stream):
            output = step(*inputs)
    torch.cuda.synchronize()

    def replay(*given: Tensor) -> Tensor:
        for fixed, tensor in zip(inputs, given, strict=True):
            fixed.copy_(tensor, non_blocking=True)
        graph.replay()
        return output

    return replay


def captured_if_faithful(
    name: str,
    step: Step,
    examples: Sequence[Sequence[Tensor]],
    state: Sequence[Tensor],
    record: Recorder,
) -> Step:
    """The recorded `step` if it does what the plain one does on `examples`, else the plain one.

    `state` lists the tensors that `step` changes. They are left as they were found.
    """
    before = [tensor.detach().clone() for tensor in state]

    def put_back() -> None:
        for tensor, saved in zip(state, before, strict=True):
            tensor.detach().copy_(saved)

    def effects(candidate: Step) -> list[Tensor]:
        put_back()
        outputs = [candidate(*example).nan_to_num(neginf=0) for example in examples]
        changes = [now.detach().float() - was.float() for now, was in zip(state, before)]  # noqa: B905
        return outputs + changes

    expected = effects(step)
    try:
        recorded = record(step, examples[0])
        if all(map(_close, effects(recorded), expected)):
            return recorded
        reason = "its results differ from the plain one's"
    except RuntimeError as error:
        reason = str(error).partition("\n")[0]
    finally:
        put_back()
    log.warning("Running the plain %s, not a CUDA graph: %s.", name, reason)
    return step


def _close(found: Tensor, expected: Tensor) -> bool:
    return bool((found - expected).square().sum() <= 1e-4 * expected.square().sum())
