"""A corpus whose blocks are read, kept and encoded by the workers of a Dask cluster."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, TypeVar

from xbow.core.errors import XbowError, import_extra
from xbow.core.frames import Frames
from xbow.core.progress import track
from xbow.engine.corpus import Corpus, run, same
from xbow.kernels.parallel import in_order, n_cores

T = TypeVar("T")


class ClusterCorpus(Corpus):
    """Once kept, its parts are futures of blocks. Dask computes again those that a lost worker held."""

    def __init__(self, client: Any, parts: Iterable[Any], n_parts: int | None, sizes: list[int] | None = None) -> None:
        super().__init__(parts, n_parts, sizes)
        self.client = client

    def map(self, activity: str, work: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
        n_ahead = 4 * max(sum(self.client.nthreads().values()), 8)
        return iter(track(in_order(self._submit(work, *arguments), n_ahead), activity, self.n_parts))

    def keep(self, change: Callable[[Frames], Frames] | None = None) -> Corpus:
        if self.sizes and not change:
            return self
        futures = list(self._submit(change or same))
        sizes = track(self.client.map(len, futures, pure=False), "reading")
        return ClusterCorpus(self.client, futures, len(futures), [size.result() for size in sizes])

    def _submit(self, work: Callable[..., Any], *arguments: Iterable[Any]) -> Iterator[Any]:
        # A task's result goes to each worker once and, unlike scattered data, outlives a worker.
        shared = self.client.submit(partial(same, work), pure=False)
        for job in zip(self.parts, *arguments, strict=True):
            yield self.client.submit(_call if self.sizes else run, shared, *job, pure=False)


def _call(work: Callable[..., T], *arguments: Any) -> T:
    return work(*arguments)


@contextmanager
def connect(scheduler: str, n_workers: int | None = None) -> Iterator[Callable[[Corpus], Corpus]]:
    """Yield the function that moves a corpus to the cluster at this address, or to a new one if it is `local`."""
    distributed = import_extra("distributed", "cluster")
    with ExitStack() as stack:
        address = scheduler
        if scheduler == "local":
            address = stack.enter_context(local_cluster(n_workers or n_cores()))
        try:
            client = stack.enter_context(distributed.Client(address, set_as_default=False))
        except (OSError, ValueError) as error:
            raise XbowError(
                f"-scheduler {scheduler}: {error}. Give a running scheduler's address, or local."
            ) from error
        try:
            yield lambda corpus: ClusterCorpus(client, corpus.parts, corpus.n_parts)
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
