"""A policy as an ONNX model: raw observations in, Q-values and the best action out."""

import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dqn.analysis.policy import Policy
from dqn.basics import FRAMES_PER_STEP
from dqn.envs.atari import SCREEN_SIDE
from dqn.outputs import require_free
from dqn.runs.files import write_atomically


class _Greedy(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.network = policy.network

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        q = self.network.q_values(observations)
        return q, q.argmax(1)


def write_onnx(policy: Policy, path: Path) -> None:
    require_free(path, signature="action_names")  # which its metadata has
    example = np.zeros((2, *policy.observation_shape), policy.spec.frame_dtype)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists optional packages
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Greedy(policy).eval(),
            (torch.as_tensor(example, device=policy.device),),
            input_names=["observations"],
            output_names=["q_values", "action"],
            dynamic_shapes=({0: torch.export.Dim("batch")},),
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
        "shape": policy.observation_shape,
        "dtype": policy.spec.frame_dtype,
        "stack": "oldest frame first; zeros before the start of a game",
    }
    if settings.protocol:
        preprocessing |= {
            "frameskip": FRAMES_PER_STEP,
            "frame": f"grey, the maximum of the last two, area-resized to {SCREEN_SIDE} square",
            "action_set": "minimal",
            "protocol": settings.protocol.model_dump(),
        }
    return {
        "env": settings.env,
        "agent": settings.agent.name,
        "step": policy.step,
        "action_names": policy.action_names,
        "preprocessing": preprocessing,
    }
