"""The published schema describes what knncheck writes, and rejects what it would."""

import json
from pathlib import Path

import jsonschema
import pytest

from fixture_schema import schema_text
from knn_conformance.corpus.files import PACKAGED, SCHEMA_NAME, files_under, load_cases, write_cases
from knn_conformance.corpus.parse import parse_yaml
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.operations import PROFILES

RELEASED = Path(__file__).parent / "released"
SCHEMA = json.loads((PACKAGED / SCHEMA_NAME).read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)


def test_the_committed_schema_is_current_and_valid():
    assert json.loads(schema_text()) == SCHEMA, "run tools/fixture_schema.py"
    VALIDATOR.check_schema(SCHEMA)


@pytest.mark.parametrize(
    "path", [*RELEASED.iterdir(), *PACKAGED.glob("*/documented.yaml")], ids=lambda path: path.name
)
def test_generated_files_follow_the_schema(path):
    VALIDATOR.validate((json.loads if path.suffix == ".json" else parse_yaml)(path.read_text()))


@pytest.mark.sweep
@pytest.mark.parametrize("profile", PROFILES)
def test_the_corpus_follows_the_schema(profile):
    paths = files_under(PACKAGED / profile)
    assert paths
    for path in paths:
        VALIDATOR.validate(parse_yaml(path.read_text()))


def test_json_with_tagged_numbers_follows_the_schema(tmp_path):
    (tmp_path / "own.yaml").write_text(
        "- {op: lof, args: {x: [[0], [0], [1]], k: 1, metric: {name: minkowski, p: .inf}}}\n"
        "- {op: distance, args: {a: [.nan], b: [0]}, expect: {refusal: due}}\n"
    )
    write_cases(tmp_path / "own.json", load_cases([tmp_path / "own.yaml"]))
    document = json.loads((tmp_path / "own.json").read_text())
    assert {"$float": "inf"} in document["cases"][0]["expect"]["nearest"]
    VALIDATOR.validate(document)


@pytest.mark.parametrize(
    "change",
    [
        {"op": "rowsBelow"},
        {"args": {}},
        {"args": {"d": [["1"]]}},
        {"args": {"d": [[1]], "k": 1}},
        {"args": {"d": {"$recipe": {"columns": 1}}}},
        {"expect": {}},
        {"expect": {"nearest": [1], "tolerance": [-1]}},
        {"expect": {"nearest": [1], "exact": [1]}},
        {"calls": [{"op": "rowBelow", "args": {"d": [[1]]}}]},
        {"hunt": "x"},
    ],
)
def test_the_schema_and_the_reader_reject_a_malformed_case(change, tmp_path):
    case = {"op": "rowBelow", "args": {"d": [[1]]}}
    assert VALIDATOR.is_valid({"cases": [case]})
    assert not VALIDATOR.is_valid({"cases": [case | change]})
    (tmp_path / "own.json").write_text(json.dumps(case | change))
    with pytest.raises(KnncheckError, match=r"own\.json:1: case 1"):
        load_cases([tmp_path])
