"""The exact search on a Dask cluster: each task searches one slice of the rows, and the client merges."""

import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.files.reading import open_file
from knn_conformance.bulk.files.source import Array, Request, Source, optional
from knn_conformance.bulk.searching import decide_among, pairs_of
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import spans
from knn_conformance.search.neighbours import Neighbours, merged
from knn_conformance.search.points import BadRow, Points
from knn_conformance.search.search import Progress, exact_neighbours

CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 60.0
SLICE_VALUES = 1 << 25
BLOCK_QUERIES = 1 << 14
_POLL_SECONDS = 0.02
_POLLS_PER_CHECK = 50


@dataclass(frozen=True)
class FileSlice:
    """Rows that a worker maps for itself."""

    request: Request
    span: slice
    fingerprint: int

    def read(self) -> Array:
        try:
            values = open_file(self.request).values
        except KnncheckError as error:
            raise KnncheckError(
                f"on a worker: {error}", "every worker needs the file at the same path"
            ) from None
        if _fingerprint(values, self.span) != self.fingerprint:
            raise KnncheckError(f"a worker's {self.request.path} differs from the file here")
        return values[self.span]


Part = FileSlice | Array


def _fingerprint(values: Array, span: slice) -> int:
    """Of the shape and a sample of the slice, so that the client need not read it all."""
    sample = values[np.linspace(span.start, span.stop - 1, 64).astype(int)]
    return zlib.crc32(sample.tobytes() + repr((values.shape, values.dtype.str)).encode())


def _part(source: Source, span: slice) -> Part:
    """Arrays in memory and files that must be parsed whole are sent instead."""
    if source.request is None or not isinstance(source.values, np.memmap) or not source.values.filename:
        return np.asarray(source.values[span])
    request = replace(source.request, path=source.request.path.absolute())
    return FileSlice(request, span, _fingerprint(source.values, span))


def search_slice(rows: Part | None, queries: Part, start: int, k: int, metric: Any) -> tuple[Array, Array]:
    """As `pairs_of`, for one slice. There are no rows where the distances are precomputed."""
    train, asked = None if rows is None else _values(rows), _values(queries)
    found = exact_neighbours(train, asked, k if train is None else min(k, len(train)), metric, threads=1)
    owners, candidates = pairs_of(found)
    return owners, candidates + start


def _values(part: Part) -> Array:
    return part.read() if isinstance(part, FileSlice) else part


def cluster_neighbours(dataset: Dataset, k: int, address: str, progress: Progress | None) -> Neighbours:
    distributed = optional("distributed", "--scheduler")
    try:
        with _connected(distributed, address) as client:
            return _search(client, dataset, k, progress)
    except BadRow:
        # A worker counts rows from the start of its slice.
        Points.of(dataset.train.values, "train", dataset.metric["name"] == "cosine").check()
        Points.of(dataset.asked.values, "queries", dataset.metric["name"] == "cosine").check()
        raise


@contextmanager
def _connected(distributed: Any, address: str) -> Iterator[Any]:
    try:
        if not address.strip():
            raise ValueError("the address is empty")
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        hint = "give the address that `dask scheduler` prints, such as tcp://HOST:8786"
        raise KnncheckError(f"cannot reach a Dask scheduler at {address}: {error}", hint) from None
    with client:
        try:
            yield client
        except KnncheckError:
            raise
        except Exception as error:  # Whatever a worker or the connection raises arrives here.
            hint = "the scheduler and the workers need the same version of knncheck[dask] as this machine"
            raise KnncheckError(f"the cluster at {address} failed: {error!r}", hint) from error


def _search(client: Any, dataset: Dataset, k: int, progress: Progress | None) -> Neighbours:
    _await_worker(client)
    n, m, within = dataset.row_count, dataset.query_count, dataset.queries is None
    share = -(-n // (2 * max(sum(client.nthreads().values()), 1)))
    slices = spans(n, n if dataset.precomputed else min(share, SLICE_VALUES // dataset.train.values.shape[1]))
    blocks = spans(m, min(BLOCK_QUERIES, SLICE_VALUES // dataset.asked.values.shape[1]))

    def held(source: Source, span: slice) -> Any:
        """A task's result, unlike scattered data, is made again when its worker dies."""
        return client.submit(_same, _part(source, span), pure=False)

    rows = [None if dataset.precomputed else held(dataset.train, span) for span in slices]

    def submit(block: slice) -> list[Any]:
        asked = held(dataset.asked, block)
        return [
            client.submit(search_slice, part, asked, span.start, k + within, dataset.metric, pure=False)
            for part, span in zip(rows, slices, strict=True)
        ]

    pieces, running = [], submit(blocks[0])
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        futures, running = running, submit(following) if following else []
        for share_done in _waiting(client, futures):
            if progress:
                progress(block.start + int(share_done * (block.stop - block.start)), m)
        owners, candidates = map(np.concatenate, zip(*client.gather(futures), strict=True))
        queries = np.arange(block.start, block.stop)
        pieces.append((queries, decide_among(dataset, queries, owners, candidates, k)))
    return merged(pieces, m, k)


def _same(part: Part) -> Part:
    return part


def _await_worker(client: Any) -> None:
    try:
        client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
    except TimeoutError:
        raise KnncheckError(
            f"the Dask scheduler has had no worker for {NO_WORKER_SECONDS:g} seconds"
        ) from None


def _waiting(client: Any, futures: list[Any]) -> Iterator[float]:
    """Yield the share that is done until all is, and raise a task's error as soon as it has one."""
    for poll in count(1):
        for future in futures:
            if future.status in ("error", "cancelled"):
                future.result()
        done = sum(future.status == "finished" for future in futures)
        yield done / len(futures)
        if done == len(futures):
            return
        if poll % _POLLS_PER_CHECK == 0:
            _await_worker(client)
        time.sleep(_POLL_SECONDS)
