"""What else a query's answer may be, in words."""

from typing import Any

from knn_conformance.reports.text import Verbatim, listing, plural, spell
from knn_conformance.spec.expectation import Alternative, Contest, Expectation

MAX_ALTERNATIVES = 6


def allowances(expectation: Expectation, query: int) -> list[str]:
    """The other answers that ties or rounding allow."""
    others = [each for each in expectation.get("alternatives", ()) if each.get("row", query) == query]
    texts = [_contest(each) for each in expectation.get("contests", ()) if each["row"] == query]
    texts += dict.fromkeys(_alternative(each, query) for each in others)
    if "frames" in expectation and expectation["frames"][query].get("tied"):
        texts.append("whatever follows from the reported distances, where rounding reorders or merges them")
    if len(texts) > MAX_ALTERNATIVES:
        texts[MAX_ALTERNATIVES:] = [f"and {len(texts) - MAX_ALTERNATIVES:,} more"]
    return texts


def _contest(contest: Contest) -> str:
    rows = [row for group in contest["groups"] for row in group["rows"]]
    named = f"{'row' if len(rows) == 1 else 'rows'} {listing(sorted(rows))}"
    if "k" not in contest:
        return f"{named} in or out"
    if contest["k"] == len(rows):
        return f"{named} in another order that ties or rounding give"
    if len(contest["groups"]) == 1:
        return f"{named} tie for {plural(contest['k'], 'place')}, which the tie rule fills"
    return f"{named} are too close for rounding to order, and compete for {plural(contest['k'], 'place')}"


def _alternative(alternative: Alternative, query: int) -> str:
    low, high = alternative["low"], alternative.get("high", alternative["low"])
    if "row" not in alternative:
        return f"{spell(_span(low[query], high[query]))}, with the other answers to match"
    return spell(_span(low, high))


def _span(low: Any, high: Any) -> Any:
    if isinstance(low, list):
        return list(map(_span, low, high))
    if low == high:
        return low
    rounded = f"{low:.12g}"
    return Verbatim(f"about {rounded}" if rounded == f"{high:.12g}" else f"{low!r} to {high!r}")
