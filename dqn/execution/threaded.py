"""The executor for any device: quick dense layers, and an actor with its own thread and stream."""

from collections.abc import Callable

import torch

from dqn.agent.executor import Executor
from dqn.execution.layers import twin_of
from dqn.networks.q_network import QNetwork
from dqn.runtime.device import SideQueue, wait_for
from dqn.runtime.lanes import Lanes


class Threaded(Executor):
    def __init__(self, device: torch.device, actor_lanes: Lanes) -> None:
        self._device, self._actor_lanes, self._queue = device, actor_lanes, SideQueue(device)
        self._twins: dict[QNetwork, QNetwork] = {}

    def runner(self, network: QNetwork) -> QNetwork:
        if self._device.type != "cpu":
            return network
        if network not in self._twins:
            self._twins[network] = twin_of(network)
        return self._twins[network]

    def start[Result](self, play: Callable[[], Result], may_overlap: bool) -> Callable[[], Result]:
        def in_own_stream(_: None) -> Result:
            with self._queue():
                return play()

        wait_for(self._device)  # for the actor's new weights
        return (self._actor_lanes if may_overlap else Lanes()).start(in_own_stream, None)
