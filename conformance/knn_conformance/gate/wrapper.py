"""Writes the module that presents a class as a candidate."""

import re
from collections.abc import Mapping, Sequence
from string import Template

from knn_conformance.gate.plan import GUEST
from knn_conformance.gate.spellings import OPTIONS, Choice, Spelling
from knn_conformance.gate.survey import Estimator, Interface
from knn_conformance.spec.operations import OPERATIONS
from knn_reference.metrics import GIVEN

_HELPERS = ("powers_of_scales", "inverse_square", "rows_to_fit")


def options_of(operations: Sequence[str]) -> list[str]:
    """The arguments of these operations that a wrapper passes on to the constructor."""
    return [option for option in OPTIONS if any(option in OPERATIONS[name].arguments for name in operations)]


def wrapper_text(
    estimator: Estimator,
    interface: Interface,
    operations: Sequence[str],
    spellings: Mapping[Choice, Spelling],
) -> str:
    k_in = interface.k_in

    def call(method: str, *arguments: str) -> str:
        keyword = [f"{k_in[method]}=k"] if k_in.get(method) else []
        return f"{method}({', '.join([*arguments, *keyword])})"

    k_name = k_in["__init__"]
    if not k_name:
        set_k = ""
    elif interface.set_params:
        set_k = f"    model.set_params({k_name}=k)\n"
    else:
        set_k = f"    model.{interface.k_attribute} = k\n" if interface.k_attribute else ""
    arguments = {name: repr(value) for name, value in estimator.arguments.items()}
    if k_name:
        arguments[k_name] = "k"
    takes_distances = Choice("metric", GIVEN.name) in spellings
    parts = interface.neighbour_parts
    values = {
        "name": estimator.name,
        "construct": f"{estimator.name}({', '.join([*map('='.join, arguments.items()), '**arguments'])})",
        "set_k": set_k,
        "fit": call(interface.fit, "x, y" if interface.fit_takes_y else "x"),
        "predict": call("predict", "z"),
        "predict_proba": call("predict_proba", "z"),
        "kneighbors": call("kneighbors", "z"),
        "kneighbors_self": call("kneighbors"),
        "found": ", ".join(parts),
        "neighbours": "{" + ", ".join(f'"{part}": {part}' for part in parts) + "}",
        "scores": interface.scores or "",
        "rows_to_fit": "    x = rows_to_fit(z, x, metric)\n" if takes_distances else "",
        **{option: _branches(option, spellings) for option in OPTIONS},
    }
    fitting = "one instance" if set_k or not k_name else "instance for each k"
    body = _filled([fitting, *options_of(operations), *operations], values)
    body += _filled([name for name in _HELPERS if name in body], values)
    head = _filled(["head"], values | {"imports": _imports(estimator, "np." in body)})
    return (head + body).rstrip() + "\n"


def _branches(option: str, spellings: Mapping[Choice, Spelling]) -> str:
    lines = []
    for choice, spelling in spellings.items():
        if choice.option == option:
            pairs = ", ".join(f'"{keyword}": {value}' for keyword, value in spelling.arguments.items())
            lines.append(f'    if name == "{choice.value}":\n        return {{{pairs}}}\n')
    return "".join(lines)


def _filled(names: Sequence[str], values: Mapping[str, str]) -> str:
    """These sections of the template."""
    _, *pieces = re.split(r"^#: (.+)\n", (GUEST / "estimator.template").read_text("utf-8"), flags=re.M)
    sections = dict(zip(pieces[::2], pieces[1::2], strict=True))
    return "".join(Template(sections[name]).substitute(values).rstrip() + "\n\n" for name in names)


def _imports(estimator: Estimator, numpy: bool) -> str:
    blocks = ["import numpy as np"] if numpy else []
    if estimator.folder:
        search_there = f"sys.path.insert(0, str(Path(__file__).parent / {estimator.folder!r}))"
        blocks = ["import sys\nfrom pathlib import Path", *blocks, search_there]
    return "\n\n".join([*blocks, f"from {estimator.module} import {estimator.name}"])
