"""Write fixtures/schema.json from the tables of operations and declaration keys.

python tools/fixture_schema.py
"""

import json
from collections import defaultdict
from pathlib import Path

from knn_conformance.corpus.files import FORMAT, SCHEMA_NAME
from knn_conformance.corpus.sizes import RECIPE_RANGES
from knn_conformance.spec.cases import LAYOUTS
from knn_conformance.spec.declaration import KEYS, METRICS
from knn_conformance.spec.operations import ID_ORDER, OPERATIONS

TEXT, FLAG, NUMBER = {"type": "string"}, {"type": "boolean"}, {"type": "number"}
INDEX = {"type": "integer", "minimum": 0}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def array(items, **limits):
    return {"type": "array", "items": items, **limits}


def pair(items):
    return array(items, minItems=2, maxItems=2)


def record(properties, *required, **rest):
    schema = {"type": "object", **rest, "properties": properties, "additionalProperties": False}
    return schema | ({"required": list(required)} if required else {})


def about(description, schema):
    return {"description": description, **schema}


def nested(name, *types, **rest):
    """A value of these types, or an array of them to any depth."""
    return {"type": [*types, "array"], "items": ref(name), **rest}


def tagged_float(*words):
    return {"properties": {"$float": {"enum": list(words)}}, "required": ["$float"], "maxProperties": 1}


def input_array(items):
    return {"if": {"type": "object"}, "then": ref("recipe"), "else": array(items, minItems=1)}


RECIPE = {
    **{
        key: {"type": "integer", "minimum": low, "maximum": high}
        for key, (low, high) in RECIPE_RANGES.items()
    },
    "offset": NUMBER,
    "step": NUMBER,
    "cycle": array({"type": ["number", "array"], "items": NUMBER}, minItems=1),
    "set": array(pair({"type": ["number", "array"], "items": NUMBER})),
}
POWER = {"type": ["number", "object"], **tagged_float("inf")}
METRIC = record({"name": {"enum": METRICS}, "p": POWER, "scales": array(NUMBER)}, "name")
ARGUMENTS = {
    **dict.fromkeys(("z", "x", "d"), input_array(array(NUMBER))),
    **dict.fromkeys(("g", "m"), input_array(array({"type": ["number", "boolean"]}))),
    "y": input_array(NUMBER),
    "labels": input_array({"type": "integer"}),
    "k": INDEX,
    "h": NUMBER,
    "r": NUMBER,
    "metric": {"anyOf": [METRIC, {"enum": METRICS}]},
    "weights": {"enum": KEYS["weights"].values},
    "average": {"enum": KEYS["averages"].values},
}
OPTIONAL_ARGUMENTS = ("metric", "weights", "average", "p", "scales")

NUMBERS = {"exact": ref("exact"), "nearest": ref("nearest"), "tolerance": ref("tolerance")}
GROUP = {
    "rows": about("One row, or rows that every correct program finds equally far.", array(INDEX, minItems=1)),
    "span": about("The ends of the group's interval, as ranks within the contest.", pair(INDEX)),
    "nearest": ref("nearest"),
    "tolerance": ref("tolerance"),
}
CONTEST = {
    "row": INDEX,
    "k": about("How many places the groups compete for.", {"type": "integer", "minimum": 1}),
    "groups": array(record(GROUP, "rows")),
}
ALTERNATIVE = {"row": INDEX, "low": ref("nearest"), "high": ref("nearest")}
FRAME = {
    "order": about("Indices of the samples, nearest first.", array(INDEX)),
    **NUMBERS,
    "selected": INDEX,
    "votes": pair(INDEX),
    "regression": record(NUMBERS, *NUMBERS, type=["object", "null"]),
    "classification": {"enum": ["A", "B", None]},
    "voteTie": FLAG,
    "boundaryTie": FLAG,
    "duplicates": array(INDEX),
}
FRAME_TIES = {"binding": array(array(INDEX, minItems=2)), "tied": FLAG}
EXPECT = {
    "method": {"enum": ["enumeration", "rank", "formula"]},
    "unclaimed": about("Why no answer can be judged.", TEXT),
    "range": about("Only a candidate that declares the full range is asked.", {"const": "full"}),
    "refusal": {"enum": ["due", "allowed"]},
    "because": TEXT,
    "tied": about("The tie rule matters.", FLAG),
    "bounded": about("The alternatives are sound bounds, not a full listing.", FLAG),
    **NUMBERS,
    "alternatives": array(record(ALTERNATIVE, "low")),
    "indices": about("The selected rows, for each query.", array(array(INDEX))),
    "columns": about("The width of the mask.", {"type": "integer", "minimum": 1}),
    "contests": array(record(CONTEST, "row", "groups")),
    "frames": array(record(FRAME | FRAME_TIES, *FRAME), minItems=1, maxItems=4),
}
ANSWERS = [{"required": [key]} for key in ("nearest", "indices", "frames", "unclaimed")]
REFUSAL = {"required": ["refusal"], "properties": {"refusal": {"const": "due"}}}
CALL = {
    "op": {"enum": list(OPERATIONS)},
    "layout": {"enum": LAYOUTS},
    "args": {"type": "object"},
    "digest": about("A checksum of the inputs that expect was derived from.", TEXT),
    "expect": ref("expect"),
}
CASE = {
    "id": about("PROFILE/FAMILY/NAME.", TEXT),
    "hunts": about("The mistake that the case is there to catch.", TEXT),
    "since": about("The corpus version that brought the case.", {"type": "integer", "minimum": 1}),
    "declared": about(
        "The keys that the answers assume.", {"type": "object", "propertyNames": {"enum": list(KEYS)}}
    ),
}


def signatures():
    """For each list of arguments, what a call of an operation that takes them must hold."""
    operations = defaultdict(list)
    for name, operation in OPERATIONS.items():
        operations[operation.profile == ID_ORDER, operation.arguments].append(name)
    for (is_id_order, arguments), names in operations.items():
        # id-order's arguments may be anything, since malformed ones must be refused.
        types = {name: True if is_id_order else ref(f"argument-{name}") for name in arguments}
        args = record(types, *(name for name in arguments if name not in OPTIONAL_ARGUMENTS))
        yield {"if": {"properties": {"op": {"enum": names}}}, "then": {"properties": {"args": args}}}


def schema_text():
    definitions = {
        "case": {
            "if": {"required": ["calls"]},
            "then": record(CASE | {"calls": array(ref("call"), minItems=1)}),
            "else": record(CASE | CALL, "op", "args") | ref("signature"),
        },
        "call": record(CALL, "op", "args") | ref("signature"),
        "signature": {"allOf": list(signatures())},
        **{f"argument-{name}": schema for name, schema in ARGUMENTS.items()},
        "recipe": record({"$recipe": record(RECIPE, "rows")}, "$recipe"),
        "expect": record(EXPECT, anyOf=[*ANSWERS, REFUSAL]),
        "exact": nested(
            "exact", "string", pattern=r"^(double|-?inf|-?[0-9]+(/[0-9]+|\.[0-9]+(e[-+][0-9]+)?)?)$"
        ),
        "nearest": nested("nearest", "number", "object", **tagged_float("inf", "-inf")),
        "tolerance": nested("tolerance", "number", minimum=0),
    }
    file = {"format": {"const": FORMAT}, "generated": TEXT, "$schema": TEXT}
    schema = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "knncheck fixture file",
        **record(file | {"cases": array(ref("case"), minItems=1)}, "cases"),
        "$defs": definitions,
    }
    return json.dumps(schema, indent=1) + "\n"


if __name__ == "__main__":
    (Path(__file__).resolve().parent.parent / "fixtures" / SCHEMA_NAME).write_bytes(schema_text().encode())
