"""Running blocks in parallel. numpy and polars release the GIL, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import chain, islice, starmap
from typing import Any, TypeVar

import polars as pl
from threadpoolctl import threadpool_limits

from xbow.core.errors import XbowError
from xbow.core.log import setting

T = TypeVar("T")

CACHE_BYTES = 1 << 19  # scratch arrays of this size stay in a core's own cache

# Pool threads do not inherit this, so parallel code that is called from parallel code runs serially.
_pool: ContextVar[tuple[ThreadPoolExecutor, int] | None] = ContextVar("pool", default=None)
# The limit on BLAS can be process-wide. Callers take turns, so that each restores what it found.
_turn = threading.RLock()
_first_process: list[int] = []  # the process that has started polars' threads, once there is one


def n_cores() -> int:
    """The cores that this process may use. polars knows the share that a batch system or a container allows."""
    return pl.thread_pool_size()


def check_not_forked() -> None:
    """Refuse to run in a fork of a process that has used xbow. It has none of polars' threads, and would hang."""
    if not _first_process:
        _first_process.append(os.getpid())
    if _first_process[0] != os.getpid():
        raise XbowError(
            "This process is a fork of one that has used xbow, and polars would wait in it for ever. Start the "
            'processes with spawn, as in multiprocessing.get_context("spawn").Pool(), or use joblib.'
        )


@contextmanager
def threads(n_threads: int | None = None) -> Iterator[None]:
    """Let imap use this many threads, each with its own serial BLAS."""
    check_not_forked()
    n_threads = n_threads or n_cores()
    serial_blas = partial(threadpool_limits, 1, "blas")
    with _turn, serial_blas():
        pool = ThreadPoolExecutor(n_threads, initializer=serial_blas)
        try:
            with setting(_pool, (pool, n_threads) if n_threads > 1 else None):
                yield
        finally:
            pool.shutdown(cancel_futures=True)


def threads_at_hand() -> int:
    active = _pool.get()
    return active[1] if active else 1


def imap(work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
    """Like map, in parallel. It reads only a few jobs ahead, which bounds the memory of a stream."""
    rest = zip(*arguments, strict=True)
    first = list(islice(rest, 2))
    active = _pool.get() if len(first) > 1 else None
    jobs = chain(iter(first), rest)
    del first
    if active is None:
        yield from starmap(work, jobs)
        return
    pool, n_threads = active
    yield from in_order((pool.submit(work, *job) for job in jobs), 2 * n_threads)


def in_order(futures: Iterable[Future[T]], n_ahead: int) -> Iterator[T]:
    """Yield the results of futures, drawing the next ones only as the first are done."""
    pending: deque[Future[T]] = deque()
    for future in futures:
        pending.append(future)
        if len(pending) > n_ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def slices(n_rows: int, row_bytes: float, budget: int = CACHE_BYTES) -> list[slice]:
    """Cut rows into slices of about `budget` bytes.

    >>> slices(5, 4, budget=8)
    [slice(0, 2, None), slice(2, 4, None), slice(4, 5, None)]
    """
    step = max(1, int(budget // max(row_bytes, 1)))
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]


def for_slices(work: Callable[[slice], object], n_rows: int, row_bytes: float, budget: int = 8 * CACHE_BYTES) -> None:
    """Call work on each slice of the rows, in parallel."""
    deque(imap(work, slices(n_rows, row_bytes, budget)), maxlen=0)
