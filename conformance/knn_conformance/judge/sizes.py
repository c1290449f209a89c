"""How large a call is."""

from knn_conformance.guest.recipes import is_recipe
from knn_conformance.spec.cases import Call


def sizes_of(call: Call) -> dict[str, int]:
    """Those of rows, queries, k, dimensions and classes that the call has."""
    args = call.args
    state = args.get("state")
    if isinstance(state, dict):
        args = {"x": state.get("samples"), "k": state.get("k")}
    given = args.get("d", args.get("m"))
    if isinstance(args.get("metric"), dict) and args["metric"].get("name") == "precomputed":
        given = args.get("z", args["x"])
    lists = {
        "rows": given[0] if given else args.get("x"),
        "queries": given or args.get("z", None if state else args.get("x")),
        "dimensions": None if given or state or "x" not in args else args["x"][0],
        "classes": args["g"][0] if "g" in args else list(set(args["labels"])) if "labels" in args else None,
    } | ({"dimensions": args["a"]} if "a" in args else {})
    sizes = {name: len(value) for name, value in lists.items() if isinstance(value, list)}
    k = args.get("k")
    return sizes | ({"k": int(k)} if isinstance(k, int | float) and abs(k) < 2**53 else {})


def bulk_of(call: Call) -> int:
    """Roughly the length of its arguments as text."""
    if any(map(is_recipe, call.written.values())):
        return 1000 + 4 * sum(size for name, size in sizes_of(call).items() if name != "k")
    return len(repr(call.written))
