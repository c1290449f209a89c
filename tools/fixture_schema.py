"""Write fixtures/schema.json from the fixture's typed model.

python tools/fixture_schema.py
"""

import json
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from knn_conformance.answers import ANSWER_KINDS
from knn_conformance.corpus.files import SCHEMA_NAME
from knn_conformance.corpus.parse import FLOAT
from knn_conformance.corpus.shape import (
    CallRecord,
    CaseHead,
    FixtureFile,
    OneCallCase,
    SequenceCase,
    arguments_of,
)
from knn_conformance.spec.operations import OPERATIONS

INFINITY = {"const": {FLOAT: "inf"}}, {"const": {FLOAT: "-inf"}}
NO_ANSWER = [
    {"required": ["unclaimed"]},
    {"required": ["refusal"], "properties": {"refusal": {"const": "due"}}},
]


class Generator(GenerateJsonSchema):
    def float_schema(self, schema):
        """JSON has no infinity, so an object stands for it."""
        if schema.get("allow_inf_nan") is False:
            return super().float_schema(schema)
        return {"anyOf": [{"type": "number"}, *INFINITY]}

    def field_title_should_be_set(self, schema):
        return False


def signature(operation, arguments):
    """What a call of the operation holds: its arguments, and the keys that its kind of answer stores."""
    stored = {"required": list(ANSWER_KINDS[operation.result].stored)}
    return {
        "if": {"properties": {"op": {"const": operation.name}}},
        "then": {"properties": {"args": arguments, "expect": {"anyOf": [stored, *NO_ANSWER]}}},
    }


def schema_text():
    shapes = tuple[FixtureFile, CaseHead, *map(arguments_of, OPERATIONS.values())]
    adapter = TypeAdapter(shapes, config=ConfigDict(extra="forbid", use_attribute_docstrings=True))
    generated = adapter.json_schema(schema_generator=Generator)
    (file, _, *arguments), definitions = generated["prefixItems"], generated["$defs"]
    # pydantic does not hand down the docstrings of inherited keys.
    head, call = (
        definitions.pop(CaseHead.__name__)["properties"],
        definitions[CallRecord.__name__]["properties"],
    )
    definitions[OneCallCase.__name__]["properties"] |= head | call
    definitions[SequenceCase.__name__]["properties"] |= head
    definitions["Signature"] = {"allOf": list(map(signature, OPERATIONS.values(), arguments))}
    for holder in (CallRecord, OneCallCase):
        definitions[holder.__name__]["$ref"] = "#/$defs/Signature"
    schema = {
        "$schema": Generator.schema_dialect,
        "title": "knncheck fixture file",
        **file,
        "$defs": definitions,
    }
    return json.dumps(schema, indent=1) + "\n"


if __name__ == "__main__":
    (Path(__file__).resolve().parent.parent / "fixtures" / SCHEMA_NAME).write_bytes(schema_text().encode())
