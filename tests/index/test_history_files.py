"""Histories in fixture files: the user's own, edited ones, and exports."""

import json
from pathlib import Path

import jsonschema
import pytest

from knn_conformance.corpus.files import PACKAGED, load_cases
from knn_conformance.corpus.parse import parse_yaml
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.declaration import declare
from support.indexes import FORGETFUL

OWN = """\
id: mine
calls:
- {op: create, args: {dimensions: 2}}
- {op: add, args: {ids: [7, 8, 9], x: [[0, 0.1], [3, 4], [6, 8]], tags: [0, 1, 0]}}
- {op: remove, args: {ids: [7]}}
- {op: query, args: {z: [[0, 0]], k: 1}}
- {op: count, args: {}}
"""


def test_own_histories_are_answered_and_judged(knncheck):
    Path("own.yaml").write_text(OWN)
    Path("forgetful.py").write_text(FORGETFUL)
    assert knncheck("generate", "own.yaml", "--out", "out")[0] == 0
    (case,) = load_cases(["out"])
    assert (case.calls[3].expect["ids"], case.calls[3].expect["exact"]) == ([[8]], [["5"]])
    assert case.calls[4].expect["nearest"] == 2
    assert knncheck("generate", "own.yaml", "--out", "out", "--check")[0] == 0
    status, printed = knncheck("run", "forgetful.py", "--fixtures", "out")
    assert status == 1 and "index/own/mine" in printed and "which was removed at step 2" in printed


def test_the_schema_takes_histories(knncheck):
    Path("own.yaml").write_text(OWN)
    knncheck("generate", "own.yaml", "--out", "out", "--format", "json")
    validator = jsonschema.Draft202012Validator(json.loads((PACKAGED / "schema.json").read_text()))
    validator.validate(json.loads(Path("out/own.json").read_text()))
    validator.validate({"format": 1, "cases": [parse_yaml(OWN)]})
    assert not validator.is_valid({"format": 1, "cases": [parse_yaml(OWN.replace("8, 9]", "b, 9]"))]})


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("- {op: create, args: {dimensions: 2}}\n", "", 3, "calls[0].op: a history has create as its first"),
        ("count, args: {}", "create, args: {dimensions: 2}", 7, "calls[4].op: a history has create"),
        ("ids: [7]", "ids: [5]", 5, "calls[2].args.ids[0]: is not alive"),
        ("ids: [7]", "ids: [7, 7]", 5, "calls[2].args.ids[1]: comes twice"),
        ("ids: [7]", "ids: [a]", 5, "calls[2].args.ids[0]: mixes text with numbers"),
        ("[7, 8, 9]", "[7, b, 9]", 4, "calls[1].args.ids"),
        ("[7, 8, 9]", "[7, 8]", 4, "calls[1].args.x: "),
        ("[7, 8, 9]", "[7, 8, 9223372036854775808]", 4, "calls[1].args.ids[2]: "),
        ("dimensions: 2", "dimensions: 3", 4, "calls[1].args.x[0]: has 2 entries, not 3"),
        ("z: [[0, 0]]", "z: [[0]]", 6, "calls[3].args.z[0]: has 1 entries, not 2"),
        ("[0, 1, 0]", "[0, 256, 0]", 4, "calls[1].args.tags[1]: "),
        ("k: 1", "k: 0", 6, "calls[3].args.k: "),
        ("k: 1", "k: 1, where: {tag: [1]}", 6, "calls[3].args.where"),
        ("dimensions: 2", "dimensions: 2, metric: precomputed", 3, "calls[0].args.metric: "),
        ("dimensions: 2", "dimensions: 2, metric: cosine", 6, "calls[3].args.z[0]: "),
    ],
)
def test_a_malformed_history_is_named_by_line_and_step(knncheck, old, new, line, cause):
    Path("own.yaml").write_text(OWN.replace(old, new))
    status, printed = knncheck("generate", "own.yaml", "--out", "out")
    assert status == 2 and f"own.yaml:{line}: case 'mine': {cause}" in printed
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda calls: calls.pop(2), "the inputs have changed"),
        (lambda calls: calls.pop(1), "is not alive"),
        (lambda calls: calls[3]["expect"].update(ids=[[9]]), "not the exact answer"),
        (lambda calls: calls[3]["expect"].update(ids=[[8, 9]]), "expect.ids"),
        (lambda calls: calls[4]["expect"].update(nearest=3), "not the exact answer"),
    ],
)
def test_an_edited_history_is_checked(knncheck, edit, cause):
    Path("own.yaml").write_text(OWN)
    knncheck("generate", "own.yaml", "--out", "out", "--format", "json")
    document = json.loads(Path("out/own.json").read_text())
    edit(document["cases"][0]["calls"])
    Path("edited.json").write_text(json.dumps(document))
    with pytest.raises(KnncheckError, match=cause):
        load_cases(["edited.json"])


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.sweep
def test_junk_anywhere_in_a_history_is_read_or_refused(knncheck):
    Path("own.yaml").write_text(OWN.replace("k: 1", "k: 1, where: {tags: [1]}"))
    knncheck("generate", "own.yaml", "--out", "out", "--format", "json")
    document, refused = json.loads(Path("out/own.json").read_text()), 0
    for holder, key in list(places(document["cases"][0]["calls"])):
        kept = holder[key]
        for holder[key] in (None, True, -1, 0.5, 10**30, "a", [], [[]], {}):
            Path("edited.json").write_text(json.dumps(document))
            try:
                load_cases(["edited.json"])
            except KnncheckError:
                refused += 1
        holder[key] = kept
    assert refused > 400


def test_a_query_too_large_to_answer_is_refused(knncheck, monkeypatch):
    monkeypatch.setattr("knn_conformance.corpus.sizes.MAX_PAIRS", 1)
    Path("own.yaml").write_text(OWN)
    assert "calls[3].args: the call needs 2 distances" in knncheck("generate", "own.yaml")[1]


def test_queries_are_answered_on_the_rounded_rows(knncheck):
    Path("own.yaml").write_text(OWN.replace("ids: [7]", "ids: [8]"))
    assert knncheck("generate", "own.yaml", "--profile", "index", "--precision", "float32")[0] == 0
    (case,) = load_cases(["fixtures"])
    assert case.calls[3].expect["nearest"] == [[case.calls[1].args["x"][0][1]]] != [[0.1]]


def test_an_export_holds_whole_histories_within_the_claim(knncheck):
    assert (
        knncheck("generate", "--profile", "index", "--operations", "remove", "--reuse-ids", "false")[0] == 0
    )
    packaged = {case.id: case.calls for case in load_cases(profile="index")}
    exported = load_cases(["fixtures"])
    assert all(case.calls == packaged[case.id] for case in exported)
    names = {case.id.split("/")[2] for case in exported}
    assert "remove-nearest" in names
    assert not names & {"same-id-again", "filter-one", "update-away", "huge-ids", "under-cosine"}


@pytest.mark.sweep
def test_tailored_histories_are_exported_with_their_answers(knncheck):
    keys = ("--profile", "index", "--operations", "remove", "--max-rows", "4", "--dimensions", "2")
    assert knncheck("generate", "--tailored", *keys)[0] == 0
    cases = load_cases(["fixtures"])
    declaration = declare({"profile": "index", "max_rows": 4})
    assert {name for case in cases for name in case.operations} == {"create", "add", "query", "remove"}
    assert all(call.expect and not declaration.excludes(call) for case in cases for call in case.calls)
    assert knncheck("run", "--example", "numpy", *keys, "--fixtures", "fixtures")[0] == 0
