"""Working on a corpus with the workers of a Dask cluster, which read, keep and encode the blocks."""

import asyncio
import io
import logging
import math
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.metadata import version
from operator import attrgetter
from typing import Any, TypeVar

from xbow.core import log
from xbow.core.errors import XbowError, flag, import_extra
from xbow.engine.blocks import Held, Loader, Receipt, same
from xbow.engine.thread_runner import ThreadRunner
from xbow.kernels.parallel import n_cores

T = TypeVar("T")

DISTRIBUTION = "xbow-toolkit"
CONNECT_SECONDS = 10
WORKER_SECONDS = 600  # a batch system may take a while to start the first worker
POLL_SECONDS = 1
ROOM = 0.4  # of a worker's memory; the rest is for the blocks that it keeps


class DaskRunner:
    """The loaders that it holds are futures. Dask computes again those that a lost worker had."""

    is_remote = True

    def __init__(self, client: Any, address: str) -> None:
        self.client = client
        self.address = address
        self.checked: set[str] = set()

    def room(self) -> float:
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        return ROOM * min(((own["memory_limit"] or math.inf) / own["nthreads"] for own in workers), default=0)

    def each(self, work: Callable[[Any], T], jobs: Iterable[Any]) -> Iterator[T]:
        # Dask brings a worker the futures that it finds among a task's arguments.
        pickled, futures = _packed(work)
        parcels: Any = ([futures, *_packed(job)] for job in jobs)
        for result, messages in self.results(partial(_unpacked_call, pickled), parcels):
            log.replay(messages)
            yield result

    def results(self, work: Callable[..., T], loaders: Iterable[Loader], *arguments: Iterable[Any]) -> Iterator[T]:
        n_ahead = 4 * max(sum(self.check_workers().values()), 8)
        pending: deque[Any] = deque()
        for future in self._submit(work, loaders, *arguments):
            pending.append(future)
            if len(pending) > n_ahead:
                yield self._result(pending.popleft())
        while pending:
            yield self._result(pending.popleft())

    def hold(
        self, loaders: Iterable[Loader], change: Callable[..., Any], *arguments: Iterable[Any]
    ) -> Iterator[tuple[Loader, Receipt]]:
        futures = list(self._submit(partial(Held.of, change), loaders, *arguments))
        return zip(futures, self.results(attrgetter("receipt"), futures), strict=True)

    def check_workers(self) -> dict[str, int]:
        """Return each worker's number of threads, once there is a worker. Refuse one without this version of xbow."""
        if not self.client.nthreads():
            log.warning(f"the scheduler at {self.address} has no workers; waiting up to {WORKER_SECONDS} s for one")
        deadline = time.monotonic() + WORKER_SECONDS
        while not (workers := self.client.nthreads()):
            if time.monotonic() > deadline:
                raise XbowError(f"{self.address} has no workers. Start some with: dask worker {self.address}")
            time.sleep(POLL_SECONDS / 10)
        if new := list(workers.keys() - self.checked):
            # The function is the standard library's, so that a worker without xbow can run it.
            for worker, found in self.client.run(version, DISTRIBUTION, workers=new, on_error="return").items():
                _check_version(worker, found)
            self.checked.update(new)
        return workers

    def _submit(self, work: Callable[..., Any], loaders: Iterable[Loader], *arguments: Iterable[Any]) -> Iterator[Any]:
        # A task's result goes to each worker once and, unlike scattered data, outlives a worker.
        shared = self.client.submit(partial(same, work), pure=False)
        for job in zip(loaders, *arguments, strict=True):
            yield self.client.submit(_call, shared, *job, pure=False)

    def _result(self, future: Any) -> Any:
        """Wait for a result, and meanwhile look at the workers that come and go."""
        # Dask's own timeout would give up the transfer, and a slow one would start again for ever.
        fetch = asyncio.run_coroutine_threadsafe(_fetch(future), self.client.loop.asyncio_loop)
        while not wait([fetch], POLL_SECONDS).done:
            self.check_workers()
        return fetch.result()


async def _fetch(future: Any) -> Any:
    return await future


def _call(work: Callable[..., T], *arguments: Any) -> T:
    return work(*arguments)


def _packed(value: object) -> tuple[bytes, list[Any]]:
    """Pickle a value less its futures, which are listed beside it, and with threads for its runner."""
    from cloudpickle import Pickler
    from distributed import Future

    futures: list[Any] = []

    class Packer(Pickler):  # type: ignore[misc]
        def persistent_id(self, part: object) -> int | str | None:
            if isinstance(part, Future):
                futures.append(part)
                return len(futures) - 1
            return "runner" if isinstance(part, DaskRunner) else None

    file = io.BytesIO()
    Packer(file).dump(value)
    return file.getvalue(), futures


def _unpacked(pickled: bytes, loaders: list[Loader]) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, key: Any) -> object:
            return ThreadRunner() if key == "runner" else loaders[key]

    return Unpacker(io.BytesIO(pickled)).load()


def _unpacked_call(work: bytes, parcel: list[Any]) -> tuple[Any, list[log.Message]]:
    loaders_of_work, job, loaders_of_job = parcel
    return log.recorded(_unpacked(work, loaders_of_work), _unpacked(job, loaders_of_job))


def _check_version(worker: str, found: object) -> None:
    if isinstance(found, OSError):  # it has just gone, and Dask copes with that
        return
    if found != (own := version(DISTRIBUTION)):
        has = f"xbow {found}" if isinstance(found, str) else "no xbow"
        raise XbowError(f"The worker {worker} has {has}, and this is xbow {own}. Install the same version there.")


@contextmanager
def connect(scheduler: str, n_workers: int | None = None) -> Iterator[DaskRunner]:
    """Yield a runner for the cluster at this address, or for a new one if it is `local`."""
    distributed = import_extra("distributed", "cluster")
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", "Sending large graph")  # a model or the folds, which go out once
        address = scheduler
        if scheduler == "local":
            address = stack.enter_context(local_cluster(n_workers or n_cores())).scheduler_address
        try:
            client = stack.enter_context(distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise XbowError(
                f"{flag('-scheduler')} {scheduler}: {error}. Give a running scheduler's address, or local."
            ) from error
        runner = DaskRunner(client, address)
        runner.check_workers()
        try:
            yield runner
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise XbowError(f"The cluster could not finish: {error}. See its workers' logs.") from error


def local_cluster(n_workers: int) -> Any:
    """Start worker processes that listen on loopback only."""
    return import_extra("distributed", "cluster").LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health page would otherwise claim port 8787
        silence_logs=logging.CRITICAL,
    )
