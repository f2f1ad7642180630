"""A policy as an ONNX model: raw observations in, Q-values and the best action out."""

import json
import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dqn.analysis.policy import Policy
from dqn.basics import FRAMES_PER_STEP
from dqn.envs.atari import SCREEN_SIDE
from dqn.networks.mixed import Parts, take_apart
from dqn.outputs import require_free
from dqn.runs.files import write_atomically

INPUTS = ("observations", "vector", "action_mask")


class _Greedy(nn.Module):
    def __init__(self, policy: Policy, inputs: Iterable[str]) -> None:
        super().__init__()
        self.network, self._inputs = policy.network, list(inputs)

    def forward(self, given: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        parts: Any = dict(zip(self._inputs, given, strict=True))
        observations: Any = Parts(*map(parts.get, INPUTS)) if len(given) > 1 else given[0]
        q = self.network.q_values(observations)
        return q, q.argmax(1)


def example_inputs(policy: Policy) -> dict[str, Tensor]:
    """A batch of two for each of the model's inputs. The parts of a frame come apart."""
    layout = policy.spec.parts
    frames = torch.as_tensor(np.zeros((2, *policy.observation_shape), policy.spec.frame_dtype))
    mask = torch.ones(2, layout.mask, dtype=torch.bool) if layout.mask else None
    parts = zip(INPUTS, take_apart(layout, frames)._replace(allowed=mask), strict=True)
    return {name: part.contiguous().to(policy.device) for name, part in parts if part is not None}


def write_onnx(policy: Policy, path: Path) -> None:
    require_free(path, signature="action_names")  # which its metadata has
    inputs, batch = example_inputs(policy), torch.export.Dim("batch")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists optional packages
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Greedy(policy, inputs).eval(),
            (tuple(inputs.values()),),
            input_names=list(inputs),
            output_names=["q_values", "action"],
            dynamic_shapes=(tuple({0: batch} for _ in inputs),),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props.update({k: json.dumps(v) for k, v in _facts(policy).items()})
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, program.model_proto.SerializeToString())


def _facts(policy: Policy) -> dict[str, Any]:
    settings = policy.experiment.settings
    preprocessing: dict[str, Any] = {
        "shape": example_inputs(policy)["observations"].shape[1:],
        "dtype": policy.spec.frame_dtype,
        "stack": "oldest frame first; zeros before the start of a game",
    }
    if policy.spec.layout:
        preprocessing["observation"] = str(policy.spec.layout)
    if settings.protocol:
        preprocessing |= {
            "frameskip": FRAMES_PER_STEP,
            "frame": f"grey, the maximum of the last two, area-resized to {SCREEN_SIDE} square",
            "action_set": "full" if settings.env_args.get("full_action_space") else "minimal",
            "protocol": settings.protocol.model_dump(),
        }
    return {
        "env": settings.env,
        **settings.model_dump(include={"env_args", "wrappers", "wrapper_args"}),
        "agent": settings.agent.name,
        "step": policy.step,
        "action_names": policy.action_names,
        "preprocessing": preprocessing,
    }
