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
from knn_conformance.bulk.files.source import Array, LoadedArray, Request, optional
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Indices, spans
from knn_conformance.search.copies import Copies
from knn_conformance.search.decide import Candidates, Decider, Followers
from knn_conformance.search.geometry import geometry_of
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.points import BadRow
from knn_conformance.search.search import Progress, exact_neighbours
from knn_conformance.search.tuning import DEFAULT
from knn_conformance.search.workers import Workers, working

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


@dataclass(frozen=True)
class Originals:
    """The rows of a slice that are no copies."""

    part: FileSlice | Array
    kept: Indices | None
    """Counted from the slice's start. None is all."""

    def read(self) -> Array:
        values = self.part.read() if isinstance(self.part, FileSlice) else self.part
        return values if self.kept is None else values[self.kept]


def _fingerprint(values: Array, span: slice) -> int:
    """Of the shape and a sample of the slice, so that the client need not read it all."""
    sample = values[np.linspace(span.start, span.stop - 1, 64).astype(int)]
    return zlib.crc32(sample.tobytes() + repr((values.shape, values.dtype.str)).encode())


def _part(source: LoadedArray, span: slice) -> FileSlice | Array:
    """Arrays in memory and files that must be parsed whole are sent instead."""
    if source.request is None or not isinstance(source.values, np.memmap) or not source.values.filename:
        return np.asarray(source.values[span])
    request = replace(source.request, path=source.request.path.absolute())
    return FileSlice(request, span, _fingerprint(source.values, span))


def search_slice(
    rows: Originals | None, queries: Originals, k: int, metric: Any, tie_sets: bool
) -> Neighbours:
    """There are no rows where the distances are precomputed."""
    train, asked = None if rows is None else rows.read(), queries.read()
    k = min(k, asked.shape[1] if train is None else len(train))
    return exact_neighbours(train, asked, k, metric, tie_sets=tie_sets, threads=1)


def cluster_neighbours(
    dataset: Dataset, k: int, tie_sets: bool, address: str, progress: Progress | None
) -> Neighbours:
    distributed = optional("distributed", "--scheduler")
    geometry = geometry_of(*dataset.arrays, dataset.metric, DEFAULT)
    try:
        with working(None) as workers:
            decider = Decider(geometry, k, tie_sets)
            with _connected(distributed, address) as client:
                _search(client, dataset, decider, tie_sets, workers, progress)
            return decider.result()
    except BadRow:
        # A worker counts rows from the start of its slice.
        geometry.train.check()
        geometry.queries.check()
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


def _search(
    client: Any,
    dataset: Dataset,
    decider: Decider,
    tie_sets: bool,
    workers: Workers,
    progress: Progress | None,
) -> None:
    _await_worker(client)
    n, m = dataset.row_count, dataset.query_count
    share = -(-n // (2 * max(sum(client.nthreads().values()), 1)))
    height = n if dataset.precomputed else min(share, SLICE_VALUES // dataset.train.values.shape[1])
    slices = [span for span in spans(n, height) if len(_originals(decider.copies, span))]
    blocks = spans(m, min(BLOCK_QUERIES, SLICE_VALUES // dataset.asked.values.shape[1]))
    blocks = [span for span in blocks if len(_originals(decider.repeats, span))]

    def held(source: LoadedArray, copies: Copies, span: slice) -> Any:
        """A task's result, unlike scattered data, is made again when its worker dies."""
        kept = _originals(copies, span) - span.start if len(copies) else None
        return client.submit(_same, Originals(_part(source, span), kept), pure=False)

    rows = [None if dataset.precomputed else held(dataset.train, decider.copies, span) for span in slices]

    def submit(block: slice) -> list[Any]:
        task = held(dataset.asked, decider.repeats, block), decider.wanted + 1, dataset.metric, tie_sets
        return [client.submit(search_slice, part, *task, pure=False) for part in rows]

    running = submit(blocks[0])
    for block, following in zip(blocks, [*blocks[1:], None], strict=True):
        futures, running = running, submit(following) if following else []
        for share_done in _waiting(client, futures):
            if progress:
                progress(block.start + int(share_done * ((following or slice(m, m)).start - block.start)), m)
        queries = _originals(decider.repeats, block)
        decider.decide(_candidates(queries, client.gather(futures), slices, decider.copies), workers)


def _originals(copies: Copies, span: slice) -> Indices:
    first, last = np.searchsorted(copies.rows, [span.start, span.stop])
    return np.delete(np.arange(span.start, span.stop), copies.rows[first:last] - span.start)


def _candidates(queries: Indices, found: list[Neighbours], slices: list[slice], copies: Copies) -> Candidates:
    """Each slice's neighbours. The rest of a slice's tie set follows its last neighbour."""

    def numbered(part: int, rows: Indices) -> Indices:
        """A slice has counted only its originals."""
        return copies.nth_original(
            rows + slices[part].start - np.searchsorted(copies.rows, slices[part].start)
        )

    def following(query: int, part: int) -> Indices:
        ties = found[part].ties(query)
        return numbered(part, ties[ties > found[part].indices[query, -1]])

    tables = [numbered(part, each.indices) for part, each in enumerate(found)]
    leaders = [np.where(each.has_choice, rows[:, -1], -1) for each, rows in zip(found, tables, strict=True)]
    rows = np.hstack(tables)
    counts = np.full(len(queries), rows.shape[1])
    return Candidates(queries, counts, rows.ravel(), Followers(np.column_stack(leaders), following))


def _same(originals: Originals) -> Originals:
    return originals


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
