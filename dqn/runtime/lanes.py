"""Threads that run independent pieces of work. They change when results come, never what they are.

A few Python threads, each running whole single-threaded kernels, keep small batches busier than
OpenMP does, and do not spin when another process takes a core.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch


class Lanes:
    """With no pool, all work is done inline."""

    def __init__(self, pool: ThreadPoolExecutor | None = None) -> None:
        self._pool = pool

    def start[Item, Result](
        self, work: Callable[[Item], Result], item: Item
    ) -> Callable[[], Result]:
        """Begin `work(item)`, and return the function that waits for its result."""
        if self._pool is not None:
            return self._pool.submit(work, item).result
        result = work(item)
        return lambda: result

    def map[Item, Result](
        self, work: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        others = [self.start(work, item) for item in items[1:]]
        return [work(items[0]), *(result() for result in others)]


@contextmanager
def open_lanes(count: int, kernel_threads: int) -> Iterator[Lanes]:
    """`count` lanes beside the calling thread, all set up alike so that they round alike."""

    def set_up_thread() -> None:
        torch.set_num_threads(kernel_threads)
        # The moments of dead units decay to denormals, which are very slow on some processors.
        torch.set_flush_denormal(True)

    threads_before = torch.get_num_threads()
    set_up_thread()
    try:
        with ThreadPoolExecutor(max(count, 1), "lane", set_up_thread) as pool:
            yield Lanes(pool if count else None)
    finally:
        torch.set_num_threads(threads_before)
        torch.set_flush_denormal(False)
