"""Run a job in short chunks, on threads made for the call, with an optional progress bar."""

import math
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Thread
from typing import Any

lazy from tqdm.auto import tqdm
lazy from tqdm.std import TqdmDefaultWriteLock

# Costs are in nanoseconds on one core.
THREAD_COST = 2.5e5  # the least work that repays starting a thread
CHUNK_COST = 3e7  # the most work between chances to answer Ctrl-C; a slow build takes 5x as long
BAR_COST = 1e8  # estimates are rough, so a bar is readied well below its two-second delay
CHUNK_ITEMS = 2**18  # a chunk converted to float64 stays in cache


def available_workers() -> int:
    """The cores this process may use, capped by OMP_NUM_THREADS."""
    cores = os.process_cpu_count() or 1
    cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(cores, int(cap)) if cap.isdigit() and int(cap) > 0 else cores


def _report_nothing(count: int) -> None:
    """Stand in for a progress bar's `update`."""


class Runner:
    """The caller's `workers` and `progress`. It holds no thread, so it survives a fork."""

    def __init__(self, workers: int | None = None, progress: bool | str = "auto") -> None:
        self.workers, self.progress = workers, progress

    def map[S](
        self, work: Callable[[slice], S], n: int, cost: float, max_chunk: int = CHUNK_ITEMS
    ) -> list[S]:
        """Call `work` on chunks of range(n), each item costing `cost`; results come in order."""
        if n * cost < THREAD_COST and n <= CHUNK_ITEMS:
            return [work(slice(0, n))]
        results: dict[int, S] = {}

        def keep(_: None, chunk: slice) -> None:
            results[chunk.start] = work(chunk)

        self.fold(lambda: None, keep, n, cost, max_chunk=max_chunk)
        return [results[start] for start in sorted(results)]

    def fold[S](
        self,
        start: Callable[[], S],
        work: Callable[[S, slice], None],
        n: int,
        cost: float,
        start_cost: float = 0,
        max_chunk: int = CHUNK_ITEMS,
    ) -> list[S]:
        """Give each thread a state from `start` and a fixed share of the chunks to work into it."""
        if n * cost < THREAD_COST and 0 < n <= max_chunk:
            work(state := start(), slice(0, n))
            return [state]
        repaid = int(n * cost / (THREAD_COST + start_cost))
        threads = min(repaid, n, self.workers or available_workers()) if repaid > 1 else 1
        longest = max(1, min(max_chunk, int(CHUNK_COST / cost)))
        rounds = math.ceil(n / (threads * longest))  # each thread takes one chunk a round
        size = math.ceil(n / (threads * rounds)) if n else 1
        states: dict[int, S] = {}
        errors: list[BaseException] = []
        stopped = False

        def share(index: int, report: Callable[[int], Any] = _report_nothing) -> None:
            state = start()
            for first in range(index * size, n, threads * size):
                if stopped or errors:
                    return
                work(state, slice(first, min(first + size, n)))
                report(min(threads * size, n - first))
            states[index] = state

        def assist(index: int) -> None:
            try:
                share(index)
            except BaseException as error:  # raised again in the calling thread
                errors.append(error)

        if threads == 1 and n * cost < BAR_COST:
            share(0)
            return [states[0]]
        # These are plain threads, since an executor takes no work once the main thread has ended.
        helpers = [Thread(target=assist, args=(index,)) for index in range(1, threads)]
        with self.bar(n, n * cost) as report:
            try:
                for helper in helpers:
                    helper.start()
                share(0, report)
                for helper in helpers:
                    helper.join()
            finally:
                stopped = True
                for helper in filter(Thread.is_alive, helpers):
                    helper.join()
        if errors:
            raise errors[0]
        return [states[index] for index in range(threads)]

    @contextmanager
    def bar(self, total: int | None, cost: float = BAR_COST) -> Iterator[Callable[[int], Any]]:
        """Yield a function that advances a bar, which shows only after two seconds."""
        nowhere_to_write = sys.stderr is None or getattr(sys.stderr, "closed", False)
        if not self.progress or cost < BAR_COST or nowhere_to_write:
            yield _report_nothing
            return
        hidden = None if self.progress == "auto" else False  # None: unless on a terminal
        with _bar_class()(
            total=total, desc="kdecore", delay=2, disable=hidden, leave=False, unit_scale=True
        ) as bar:
            yield bar.update


@cache
def _bar_class() -> Any:
    """tqdm's bar, without the traces that even a hidden one leaves in the process."""

    class Bar(tqdm):
        monitor_interval = 0  # a monitor is a thread that never ends

    # The default adds a lock between processes, and making it fixes their start method.
    Bar.set_lock(TqdmDefaultWriteLock.th_lock)
    return Bar


SERIAL = Runner(1, False)
