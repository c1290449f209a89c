"""The exact search on a Dask cluster: each task searches one slice of the rows, and the client merges."""

import pickle
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, zip_longest
from typing import Any

import numpy as np

from knn_conformance.bulk.dataset import Dataset
from knn_conformance.bulk.files.reading import open_file
from knn_conformance.bulk.files.source import Array, LoadedArray, Request, optional
from knn_conformance.errors import KnncheckError
from knn_conformance.search.arrays import Indices, spans
from knn_conformance.search.bits import PackedBits
from knn_conformance.search.copies import Copies
from knn_conformance.search.decide import Candidates, Decider, Followers
from knn_conformance.search.geometry import geometry_of
from knn_conformance.search.groups import Groups
from knn_conformance.search.neighbours import Neighbours
from knn_conformance.search.points import BadRow
from knn_conformance.search.search import Progress, exact_neighbours
from knn_conformance.search.tuning import DEFAULT
from knn_conformance.search.workers import Workers, working

CONNECT_SECONDS = 10.0
NO_WORKER_SECONDS = 60.0
SLICE_VALUES = 1 << 25
BLOCK_QUERIES = 1 << 14
PIECE_BYTES = 1 << 22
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
class Portion:
    """The rows of one slice that are searched: those that are no copies, and are in some group."""

    span: slice
    kept: Indices | None
    """Counted from the slice's start. None is all."""

    @classmethod
    def of(cls, span: slice, copies: Copies, labels: Array | None) -> "Portion":
        first, last = np.searchsorted(copies.rows, [span.start, span.stop])
        searched = np.ones(span.stop - span.start, bool) if labels is None else labels[span] >= 0
        searched[copies.rows[first:last] - span.start] = False
        return cls(span, None if searched.all() else np.flatnonzero(searched))

    def __len__(self) -> int:
        return int(self.span.stop - self.span.start if self.kept is None else len(self.kept))

    def numbers(self, places: Indices) -> Indices:
        """In the whole array. -1 stays."""
        return np.where(
            places < 0, -1, self.span.start + (places if self.kept is None else self.kept[places])
        )


@dataclass(frozen=True)
class Shipment:
    """What a worker gets of a portion."""

    part: FileSlice | Array | None
    """None for the rows of a matrix of distances."""
    kept: Indices | None
    labels: Array | None
    bits: int | None
    """How many are packed into each row."""

    @classmethod
    def of(cls, source: LoadedArray | None, portion: Portion, labels: Array | None) -> "Shipment":
        """Arrays in memory and files that must be parsed whole are sent, and mapped files are not."""
        span, kept = portion.span, slice(None) if portion.kept is None else portion.kept
        labels = None if labels is None else labels[span][kept]
        if source is None:
            return cls(None, None, labels, None)
        given: Any = source.values
        values, bits = (given.packed, given.shape[1]) if isinstance(given, PackedBits) else (given, None)
        if source.request is None or not isinstance(values, np.memmap) or not values.filename:
            return cls(np.asarray(values[span][kept]), None, labels, bits)
        request = replace(source.request, path=source.request.path.absolute())
        return cls(FileSlice(request, span, _fingerprint(values, span)), portion.kept, labels, bits)

    def read(self) -> Any:
        values = self.part.read() if isinstance(self.part, FileSlice) else self.part
        if values is not None and self.kept is not None:
            values = values[self.kept]
        return values if values is None or self.bits is None else PackedBits(values.view(np.uint8), self.bits)


def _fingerprint(values: Array, span: slice) -> int:
    """Of the shape and a sample of the slice, so that the client need not read it all."""
    sample = values[np.linspace(span.start, span.stop - 1, 64).astype(int)]
    return zlib.crc32(sample.tobytes() + repr((values.shape, values.itemsize)).encode())


def search_slice(rows: Shipment, queries: Shipment, k: int, metric: Any, tie_sets: bool) -> Neighbours:
    train, asked = rows.read(), queries.read()
    groups = None if rows.labels is None or queries.labels is None else Groups(rows.labels, queries.labels)
    k = min(k, asked.shape[1] if train is None else len(train))
    return exact_neighbours(train, asked, k, metric, groups=groups, tie_sets=tie_sets, threads=1)


def cluster_neighbours(
    dataset: Dataset, k: int, tie_sets: bool, address: str, progress: Progress | None
) -> Neighbours:
    distributed = optional("distributed", "--scheduler")
    geometry = geometry_of(*dataset.arrays, dataset.metric, DEFAULT, dataset.groups)
    try:
        with working(None) as workers:
            decider = Decider(geometry, k, tie_sets)
            with _connected(distributed, address) as client:
                _search(client, dataset, geometry.groups, decider, tie_sets, workers, progress)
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
    groups: Groups | None,
    decider: Decider,
    tie_sets: bool,
    workers: Workers,
    progress: Progress | None,
) -> None:
    _await_worker(client)
    n, m = dataset.row_count, dataset.query_count
    of_rows, of_queries = (groups.of_rows, groups.of_queries) if groups else (None, None)
    if dataset.precomputed:
        slices = [Portion(slice(0, n), None)]
    else:
        share = -(-n // (2 * max(sum(client.nthreads().values()), 1)))
        height = min(share, SLICE_VALUES // dataset.train.values.shape[1])
        slices = [each for span in spans(n, height) if (each := Portion.of(span, decider.copies, of_rows))]
    height = min(BLOCK_QUERIES, SLICE_VALUES // dataset.asked.values.shape[1])
    blocks = [each for span in spans(m, height) if (each := Portion.of(span, decider.repeats, of_queries))]
    train = None if dataset.precomputed else dataset.train
    rows = [_sent(client, Shipment.of(train, portion, of_rows)) for portion in slices]

    def submit(block: Portion) -> list[Any]:
        asked = _sent(client, Shipment.of(dataset.asked, block, of_queries))
        task = asked, decider.wanted + 1, dataset.metric, tie_sets
        return [client.submit(search_slice, part, *task, pure=False) for part in rows]

    running = submit(blocks[0]) if blocks else []
    for block, following in zip_longest(blocks, blocks[1:]):
        futures, running = running, submit(following) if following else []
        start, end = block.span.start, following.span.start if following else m
        for share_done in _waiting(client, futures):
            if progress:
                progress(start + int(share_done * (end - start)), m)
        queries = block.numbers(np.arange(len(block)))
        decider.decide(_candidates(queries, client.gather(futures), slices), workers)


def _sent(client: Any, shipment: Shipment) -> Any:
    """A task's result, unlike scattered data, is made again when its worker dies. Dask wants tasks small."""
    whole = pickle.dumps(shipment, pickle.HIGHEST_PROTOCOL)
    pieces = [client.submit(bytes, whole[span], pure=False) for span in spans(len(whole), PIECE_BYTES)]
    return client.submit(_assembled, *pieces, pure=False)


def _assembled(*pieces: bytes) -> Any:
    return pickle.loads(b"".join(pieces))


def _candidates(queries: Indices, found: list[Neighbours], slices: list[Portion]) -> Candidates:
    """Each slice's neighbours. The rest of a slice's tie set follows its last neighbour."""

    def following(query: int, part: int) -> Indices:
        ties = found[part].ties(query)
        return slices[part].numbers(ties[ties > found[part].indices[query, -1]])

    tables = [portion.numbers(each.indices) for portion, each in zip(slices, found, strict=True)]
    leaders = [np.where(each.has_choice, rows[:, -1], -1) for each, rows in zip(found, tables, strict=True)]
    rows = np.hstack(tables)
    return Candidates(
        queries, (rows >= 0).sum(axis=1), rows[rows >= 0], Followers(np.column_stack(leaders), following)
    )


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
