"""CUDA graphs, used only after they have been seen to agree with the plain code."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

import torch
from torch import Tensor

from dqn.runtime.device import SideQueue, wait_for

Step = Callable[..., Tensor]
Recorder = Callable[[Step, Sequence[Tensor]], Step]

ACCEPTED = "graph"

log = logging.getLogger(__name__)


def record_graph(step: Step, example: Sequence[Tensor]) -> Step:
    """Record the kernels of `step`. The result of one replay is overwritten by the next."""
    inputs = [tensor.clone() for tensor in example]
    device = inputs[0].device
    wait_for(device)
    graph, pool = torch.cuda.CUDAGraph(), torch.cuda.graph_pool_handle()
    # A stream for each graph: cuBLAS keeps one workspace a stream, and graphs replay side by side.
    queue = SideQueue(device)
    try:
        with queue():  # this also leaves the stream, which a failed `torch.cuda.graph` does not
            for _ in range(3):  # libraries must allocate and choose their kernels before recording
                step(*inputs)
            with torch.cuda.graph(graph, pool, torch.cuda.current_stream()):
                output = step(*inputs)
    except BaseException:
        # Some releases leave the allocator recording, so that it never frees. The others raise.
        with suppress(RuntimeError):
            torch._C._cuda_endAllocateToPool(device.index, pool)
        raise
    finally:
        wait_for(device)  # the warm-up must not write after the caller has put its state back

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
) -> tuple[Step, str]:
    """The recorded `step` if it does what the plain one does on `examples`, else the plain one.

    With it comes the verdict: `ACCEPTED`, or `refused: REASON`.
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
            return recorded, ACCEPTED
        reason = "its results differ from the plain one's"
    except RuntimeError as error:
        reason = _first_cause(error)
    finally:
        put_back()
    log.warning("Running the plain %s, not a CUDA graph: %s.", name, reason)
    return step, f"refused: {reason}"


def _first_cause(error: BaseException) -> str:
    """Ending a broken recording raises too, and says only that something went wrong before."""
    if error.__context__ and "previous error during capture" in str(error):
        error = error.__context__
    return str(error).partition("\n")[0]


def _close(found: Tensor, expected: Tensor) -> bool:
    return bool((found - expected).square().sum() <= 1e-4 * expected.square().sum())
