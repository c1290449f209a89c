"""The ways to make a call's arguments smaller or plainer."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

Args = dict[str, Any]
Path = tuple[str | int, ...]

AXES = ("queries", "rows", "dimensions", "classes")
_DIGITS = (1, 2, 3, 5, 8, 12)
_NOT_MEASUREMENTS = ("k", "g", "m")


def _lists_along(args: Args, axis: str) -> list[tuple[Path, bool]]:
    """The lists that run along an axis. True marks a matrix whose columns do."""
    if "state" in args:
        return [(("state", "samples"), False)] if axis == "rows" else []
    if "a" in args:
        return [((name,), False) for name in ("a", "b", "scales")] if axis == "dimensions" else []
    metric = args.get("metric") or {}
    is_given = metric.get("name") == "precomputed"
    rows: dict[str, tuple[str, ...]] = {"queries": ("z", "d", "m"), "rows": ("x", "y", "g", "labels")}
    columns = {"rows": ("d", "m"), "dimensions": ("z", "x"), "classes": ("g",)}
    if is_given:
        columns = {"rows": ("z",) if "z" in args else ("x",)}
    found: list[tuple[Path, bool]] = [((name,), False) for name in rows.get(axis, ()) if name in args]
    found += [((name,), True) for name in columns.get(axis, ()) if name in args]
    if axis == "rows" and args.keys() == {"d"} and len(args["d"]) == len(args["d"][0]):
        found.append((("d",), False))  # A square matrix may have to stay square.
    if axis == "dimensions" and metric.get("scales"):
        found.append((("metric", "scales"), False))
    return found


def length(args: Args, axis: str) -> int:
    """Zero where the call has no such axis, or where malformed input gives it no one length."""
    lengths = set()
    for path, by_column in _lists_along(args, axis):
        value = _at(args, path)
        if not isinstance(value, list):
            return 0
        lengths.add(len(value[0]) if by_column else len(value))
    return lengths.pop() if len(lengths) == 1 else 0


def keeping(args: Args, axis: str, kept: Sequence[int]) -> Args:
    for path, by_column in _lists_along(args, axis):
        value = _at(args, path)
        smaller = [[row[i] for i in kept] for row in value] if by_column else [value[i] for i in kept]
        args = _with(args, path, smaller)
    return args


def k_of(args: Args) -> int:
    """Zero where there is no k to make smaller."""
    k = _at(args, _path_of_k(args))
    return int(k) if type(k) in (int, float) and 0 < k < 2**31 and k == int(k) else 0


def with_k(args: Args, k: int) -> Args:
    return _with(args, _path_of_k(args), k) if k_of(args) else args


def _path_of_k(args: Args) -> Path:
    return ("state", "k") if "state" in args else ("k",)


def plainer_settings(args: Args) -> Iterator[Args]:
    metric = args.get("metric")
    if isinstance(metric, dict) and "scales" in metric:
        yield args | {"metric": {key: value for key, value in metric.items() if key != "scales"}}
    for name in ("z", "x", "y"):
        yield from (_mapped(args, (name,), _to_digits(digits)) for digits in _DIGITS if name in args)
    if "x" in args and isinstance(args["x"][0], list) and (origin := args["x"][0][0]):
        moved = {
            name: _mapped(args, (name,), lambda value: value - origin)[name] for name in "zx" if name in args
        }
        if _spelt_length(moved) < _spelt_length({name: args[name] for name in moved}):
            yield args | moved


def number_paths(value: Any, path: Path = ()) -> Iterator[Path]:
    if isinstance(value, dict):
        for key, part in value.items():
            if key not in _NOT_MEASUREMENTS:
                yield from number_paths(part, (*path, key))
    elif isinstance(value, list):
        for index, part in enumerate(value):
            yield from number_paths(part, (*path, index))
    elif _is_finite(value):
        yield path


def plainer_numbers(args: Args, path: Path) -> Iterator[Args]:
    """With that one number made 0, 1, or shorter to write."""
    value = _at(args, path)
    for plainer in dict.fromkeys((0, 1, *(_to_digits(digits)(value) for digits in _DIGITS))):
        if (len(repr(plainer)), abs(plainer)) < (len(repr(value)), abs(value)):
            yield _with(args, path, plainer)


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and -1e308 < value < 1e308


def _spelt_length(value: Any) -> int:
    return len(repr(value))


def _to_digits(digits: int) -> Callable[[float], float]:
    def rounded(value: float) -> float:
        short = float(f"{value:.{digits}g}")
        if _spelt_length(short) > _spelt_length(value):
            return value
        return int(short) if short.is_integer() and abs(short) < 1e6 else short

    return rounded


def _at(value: Any, path: Path) -> Any:
    for step in path:
        value = value.get(step) if isinstance(value, dict) else value[step] if isinstance(step, int) else None
    return value


def _with(value: Any, path: Path, new: Any) -> Any:
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = _with(value[path[0]], path[1:], new)
    return copy


def _mapped(args: Args, path: Path, change: Callable[[float], float]) -> Args:
    def each(value: Any) -> Any:
        return (
            list(map(each, value))
            if isinstance(value, list)
            else change(value)
            if _is_finite(value)
            else value
        )

    changed: Args = _with(args, path, each(_at(args, path)))
    return changed
