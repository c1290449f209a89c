"""Block sizes. They change speed and memory, never a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    batch: int = 4096
    """Queries that share one pass over the training rows."""
    block: int = 256
    """Queries in one matrix product."""
    tile: int = 1024
    """Training rows in one matrix product with a full block. Fewer queries get taller tiles."""
    group: int = 32
    """Scores that are dismissed together when their minimum is too large."""
    sample: int = 1024
    """Rows that choose the centre, seed the cutoffs and reveal heavy duplication."""
    crowd: int = 32
    """Spare candidates that any query may keep before a sharper filter is tried."""
    pairs: int = 1 << 21
    """Candidate pairs in one batch."""
    small: int = 1 << 23
    """Pairs in a group that is scored whole."""
    decision: int = 1 << 15
    """Candidate pairs ordered together."""
    coordinates: int = 1 << 16
    """Numbers in one step of elementwise work."""
    clusters: bool | None = None
    """Whether to look for clusters of queries; None decides from a sample."""
    tree: bool | None = None
    """Whether to filter with a k-d tree first; None decides from the shape."""


DEFAULT = Tuning()
