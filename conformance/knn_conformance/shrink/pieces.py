"""Makes a list shorter for as long as something still holds of it."""

from collections.abc import Callable, Sequence


def drop_pieces(
    length: Callable[[], int], keep: Callable[[Sequence[int]], bool], tries: int, is_spent: Callable[[], bool]
) -> None:
    """Drop ever shorter pieces, from the end backwards. `keep` tries the places that would be left."""
    size = (length() + 1) // 2
    while size:
        stop, failures = length(), 0
        while stop > 0 and failures < tries and not is_spent():
            start = max(0, stop - size)
            failures = 0 if keep([*range(start), *range(stop, length())]) else failures + 1
            stop = min(start, length())
        size //= 2
