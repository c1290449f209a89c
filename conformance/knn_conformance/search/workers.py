"""A thread per core, with BLAS held to one thread so that they do not compete."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from knn_conformance.errors import KnncheckError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    count: int = 1
    executor: ThreadPoolExecutor | None = None

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        """Results in order, delivered in the calling thread."""
        if self.executor is None or len(items) < 2:
            yield from map(work, items)
            return

        def quietly(item: Item) -> Result:
            with np.errstate(all="ignore"):
                return work(item)

        queued: deque[Future[Result]] = deque()
        for item in items:
            queued.append(self.executor.submit(quietly, item))
            if len(queued) > 32 * self.count:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()


ALONE = Workers()


class _BlasLimit:
    """The limit belongs to the process, so overlapping searches share it and the last one out lifts it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._restore.enter_context(_controller().limit(limits=1, user_api="blas"))
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._restore.close()


_BLAS_LIMIT = _BlasLimit()
_controller = cache(ThreadpoolController)


@contextmanager
def working(threads: int | None) -> Iterator[Workers]:
    """Workers for one job. Overflow and underflow pass silently: the bounds allow for both."""
    if threads is None:
        threads = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if threads < 1:
        raise KnncheckError(f"threads must be at least 1, not {threads}")
    # glibc keeps freed memory for reuse only up to the largest block that it has seen freed. Without this
    # untouched block, faulting in each step's arrays afresh takes half the time of a small search.
    np.empty(1 << 24, np.uint8)
    with _BLAS_LIMIT, np.errstate(all="ignore"):
        executor = ThreadPoolExecutor(threads)
        try:
            yield Workers(threads, executor) if threads > 1 else ALONE
        finally:
            executor.shutdown(cancel_futures=True)
