"""Signals that ask a run to stop are noted, and acted on at the next safe point."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from dqn.basics import MayStop

STOP_SIGNALS = ("SIGTERM", "SIGINT", "SIGUSR1", "SIGUSR2", "SIGHUP", "SIGBREAK")
"""No system has them all. Schedulers warn with the two user signals."""


def stop_signals() -> list[int]:
    """Under nohup, a closed terminal stops nothing."""
    here = {name: getattr(signal, name) for name in STOP_SIGNALS if hasattr(signal, name)}
    if "SIGHUP" in here and signal.getsignal(here["SIGHUP"]) == signal.SIG_IGN:
        del here["SIGHUP"]
    return list(here.values())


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
