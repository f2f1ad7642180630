"""Signals that ask a run to stop are noted, and acted on at the next safe point."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dqn.basics import MayStop


def stop_signals() -> list[int]:
    """Schedulers warn with the two user signals. Under nohup, a closed terminal stops nothing."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGUSR2, *hang_up]


class Stopped(KeyboardInterrupt):
    """Like Ctrl-C, it passes through `except Exception`, so that a script's loop of runs ends."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.signal = signal.Signals(number)


@contextmanager
def deferred_signals() -> Iterator[MayStop]:
    received: list[int] = []

    def may_stop() -> None:
        if received:
            raise Stopped(received[0])

    before = {}
    if threading.current_thread() is threading.main_thread():  # only there can handlers be set
        for number in stop_signals():
            before[number] = signal.signal(number, lambda caught, _: received.append(caught))
    try:
        yield may_stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
