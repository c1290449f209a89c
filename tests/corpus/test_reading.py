"""Files as people type them read as meant, or get an error that names the place and the cause."""

import json
import math
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from knn_conformance.corpus.files import load_cases, write_cases
from knn_conformance.corpus.limits import MAX_DEPTH, MAX_FILE_BYTES
from knn_conformance.corpus.parse import parse_yaml
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.cases import Call, Case

REGRESS = """\
cases:
- id: mine
  op: regress
  args:
    z: [[0.5]]
    x:
    - [0]
    - [2]
    y: [1e-12, 3]
    k: 1
"""
SHEET = """\
op: derive
args:
  state:
    samples:
    - {id: ID, x: 1, y: 0, category: A, target: 2}
    query: {x: 0, y: 0}
    k: 010
    metric: L2
    p: 2
    scales: [1, 1]
    provenance: 2024
"""


@pytest.fixture
def load(tmp_path):
    def load(text, name="own.yaml"):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_cases([path])

    return load


@pytest.fixture
def error(load, tmp_path):
    def error(*arguments):
        with pytest.raises(KnncheckError) as caught:
            load(*arguments)
        return str(caught.value).replace(f"{tmp_path}/", "")

    return error


def test_inputs_alone_make_a_case(load):
    (case,) = load(REGRESS)
    assert (case.id, case.since) == ("generic/own/mine", 1)
    assert case.calls[0].args == {
        **{"z": [[0.5]], "x": [[0], [2]], "y": [1e-12, 3], "k": 1},
        **{"metric": {"name": "euclidean"}, "weights": "uniform", "average": "arithmetic"},
    }
    assert case.calls[0].expect["nearest"] == [1e-12]


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + REGRESS,
        REGRESS.replace("\n", "\r\n"),
        REGRESS.rstrip(),
        "%YAML 1.1\n---\n# mine\nformat: 1\n" + REGRESS + "...\n",
        REGRESS.removeprefix("cases:\n"),
        REGRESS + "    metric: euclidean  # the default\n",
        REGRESS.replace("1e-12", "1E-12").replace("0.5", "+.5"),
    ],
)
def test_other_ways_to_save_it_read_the_same(load, saved):
    assert load(saved) == load(REGRESS)


def test_json_with_tabs_and_a_bom_reads_the_same(load):
    assert load("\ufeff" + json.dumps(parse_yaml(REGRESS), indent="\t"), "own.JSON") == load(REGRESS)


@pytest.mark.parametrize("typed", ["no", "010", "1e3", "1.50", "true", "null", "0x1F", "2001-01-01", "1:30"])
def test_an_unquoted_id_is_text(load, typed):
    state = load(SHEET.replace("ID", typed))[0].calls[0].args["state"]
    assert (state["samples"][0]["id"], state["k"], state["provenance"]) == (typed, 10, "2024")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("007", "generic/own/007"), ("a/b", "generic/a/b"), ("generic/b", "generic/own/b")],
)
def test_ids_are_completed(load, typed, meant):
    assert load(REGRESS.replace("mine", typed))[0].id == meant


def test_anchors_and_merges_share_data(load):
    shared = REGRESS.replace("args:", "args: &base") + "- {op: regress, args: {k: 2, <<: *base}}\n"
    first, second = load(shared)
    assert second.id == "generic/own/case-2"
    assert second.calls[0].args == first.calls[0].args | {"k": 2}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("- [2]", "- [2, 3]", "own.yaml:8: case 'mine': args.x[1]: has 2 entries"),
        ("- [2]", "- [two]", "own.yaml:8: case 'mine': args.x[1][0]: must be a number"),
        ("- [2]", "- [.nan]", "args.x[1][0]: must be finite"),
        ("1e-12, ", "", "own.yaml:9: case 'mine': args.y: has 1 entries"),
        ("k: 1", "k: 1.5", "own.yaml:10: case 'mine': args.k: must be a whole number"),
        ("k: 1", "k:", "args.k: must be a number"),
        ("    k: 1\n", "", "own.yaml:4: case 'mine': args: k is missing"),
        ("k: 1", "k: 1\n    k: 2", "own.yaml:11: the key 'k' is repeated"),
        ("k: 1", "k: 1\n    weight: inverse", "did you mean 'weights'?"),
        ("k: 1", "k: 1\n    metric: euclid", "own.yaml:11: case 'mine': args.metric.name: must be one of"),
        ("op: regress", "op: regres", "own.yaml:3: case 'mine': op: unknown operation 'regres'"),
        ("op: regress", "op: regress\n  hunt: x", "did you mean 'hunts'?"),
        ("op: regress", "op: regress\n  layout: F", "unknown layout 'F'"),
        ("op: regress", "op: regress\n  declared: {tie: any}", "did you mean 'ties'?"),
        (
            "op: regress",
            "op: regress\n  since: 0",
            "own.yaml:4: case 'mine': since: expected a whole number from 1 up, not 0",
        ),
        ("op: regress", "op: [regress]", "op: expected one of nearestK, "),
        (
            "op: regress",
            "op: regress\n  declared: [1]",
            "declared: expected a mapping with keys such as profile",
        ),
        ("op: regress", "op: regress\n  calls: []", "takes op in each call"),
        ("op: regress", "op: regress\n  expect: {refusal: due}", "the input is valid"),
        ("mine", "keep-ties/a/b", "the operation belongs to generic"),
        ("mine", "a/b/c/d", "an id is NAME"),
        ("cases:", "format: 2\ncases:", "own.yaml:1: format: this knncheck reads format 1, not 2"),
        ("cases:", "case:", "did you mean 'cases'?"),
        ("    k: 1", "\tk: 1", "indent with spaces"),
        ("cases:", "format:\u00a01\ncases:", "line 1 has the invisible character"),
        ("cases:", "```yaml\ncases:", "the text there is '```yaml'"),
        ("[[0.5]]", "[[0.5]", "not valid YAML"),
        ("mine", '"\\ud800"', "$utf16"),
        ("k: 1", "k: \x00", "own.yaml:10: not valid YAML"),
        ("k: 1", "k: !!python/name:os.getcwd ''", "is not supported"),
        ("k: 1", "k: &loop [*loop]", "*loop names no anchor"),
        ("k: 1", "k: " + "1" * 5000, "own.yaml:10: a whole number of 5,000 digits"),
        ("k: 1", "k: 1\n---\ncases: []", "own.yaml:11: a second YAML document"),
    ],
)
def test_a_mistake_is_named(error, old, new, message):
    assert message in error(REGRESS.replace(old, new))


@pytest.mark.parametrize("text", ["", "# nothing\n", "[]", "cases: []", "cases:", "words"])
def test_a_file_without_cases_is_refused(error, text):
    assert error(text).startswith("own.yaml")


def test_an_error_quotes_the_file_briefly_and_as_text(error):
    assert len(error(REGRESS.replace("regress", "r" * 100_000))) < 1000
    assert "\x1b" not in error(REGRESS + '    "\\e[2J": 1\n')


def test_other_encodings_are_refused_by_name(error):
    assert "not UTF-8" in error(REGRESS.encode("utf-16"))


def test_json_mistakes_have_lines(error):
    text = json.dumps(parse_yaml(REGRESS), indent="\t")
    line = text[: text.index('"k"')].count("\n") + 1
    assert f"own.json:{line}: case 'mine': args.k:" in error(text.replace('"k": 1', '"k": "1"'), "own.json")
    assert f"own.json:{line}: the key 'k'" in error(text.replace('"k": 1', '"k": 1, "k": 2'), "own.json")
    assert f"own.json:{line}: not valid JSON" in error(text.replace('"k": 1', '"k" 1'), "own.json")


def test_a_typing_error_does_not_become_a_test_of_refusal(load, error):
    mistyped = SHEET.replace("x: 1,", "x: 1_0,")
    assert error(mistyped).startswith("own.yaml:5: case 1: args.state.samples[0].x: must be a number")
    assert load(mistyped + "expect: {refusal: due}\n")[0].calls[0].expect["refusal"] == "due"


@pytest.mark.parametrize("suffix", ["yaml", "json"])
@pytest.mark.parametrize("identifier", [7, 1.5, None, True, "7", "\ud800"])
def test_malformed_input_round_trips(tmp_path, suffix, identifier):
    state = {"samples": [{"id": identifier, "x": "1", "y": -0.0, "target": -math.inf}], "k": 2**53 + 1}
    call = Call("derive", {"state": state}, expect={"refusal": "due"})
    cases = [Case("id-order/own/bad", "no", (call, call), since=3)]
    write_cases(tmp_path / f"bad.{suffix}", cases)
    assert repr(load_cases([tmp_path])) == repr(cases)


def test_directories_are_searched_and_ids_must_be_unique(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/own.yml").write_text(REGRESS)
    (tmp_path / "sheet.yaml").write_text(SHEET)
    for ignored in ("notes.txt", "schema.json", ".own.yaml"):
        (tmp_path / ignored).write_text("not a fixture")
    assert len(load_cases([tmp_path, tmp_path / "deep"])) == 2
    assert [case.id for case in load_cases([tmp_path], "generic")] == ["generic/own/mine"]
    (tmp_path / "own.yaml").write_text(REGRESS)
    with pytest.raises(KnncheckError, match=r"generic/own/mine is also the id of case 1 in .*own\.yaml"):
        load_cases([tmp_path])


def test_a_path_without_fixtures_is_refused(tmp_path):
    with pytest.raises(KnncheckError, match="holds no"):
        load_cases([tmp_path])
    with pytest.raises(KnncheckError, match="cannot read"):
        load_cases([tmp_path / "absent.yaml"])


@pytest.mark.parametrize("wrap", ["[{}]", "{{<<: [{}]}}"])
def test_an_alias_bomb_is_refused(error, wrap):
    lines = ["a0: &a0 {" + ", ".join(f"k{i}: 1" for i in range(1000)) + "}"]
    lines += [f"a{i + 1}: &a{i + 1} " + wrap.format(", ".join([f"*a{i}"] * 100)) for i in range(12)]
    assert "aliases expand to more than" in error("\n".join(lines))


def test_aliases_cannot_nest_past_the_limit(error):
    lines = ["a0: &a0 []", *(f"a{i + 1}: &a{i + 1} [*a{i}]" for i in range(MAX_DEPTH))]
    assert "nested more than" in error("\n".join(lines))


@pytest.mark.parametrize("name", ["own.yaml", "own.json"])
@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 200_000])
def test_deep_nesting_is_refused(error, name, depth):
    # Some builds of libyaml meet a limit of their own first.
    assert re.search("nested more than|nesting depth", error("[" * depth + "]" * depth, name))


def test_an_oversized_file_is_refused(error):
    assert "larger than 16 MiB" in error(b"#" * (MAX_FILE_BYTES + 1))


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("{rows: 1000000, columns: 1000}", "makes 1,000,000,000 numbers"),
        ("{rows: 1000000, cycle: [[1]], pad: 1000}", "makes 1,000,000,000 numbers"),
        ("{rows: 1000000, cycle: [[1, 2, 3, 4, 5]]}", "makes 5,000,000 numbers"),
        ("{rows: 100000, columns: 1}", "needs 10,000,000,000 distances"),
        ("{rows: 1000, columns: 1000}", "needs 1,000,000,000 coordinate differences"),
        ("{rows: 3, colums: 1}", "did you mean 'columns'?"),
        ("{rows: -1}", "args.x.$recipe.rows: expected a whole number"),
        ("{rows: 3, seed: 1}", "seed and levels go together"),
        ("{rows: 3, step: a}", "expected a finite number"),
        ("{rows: 3, cycle: []}", "expected a list of finite numbers"),
        ("{rows: 3, cycle: [1], step: 2}", "no effect beside cycle"),
        ("{rows: 3, columns: 1, set: [[3, [0]]]}", "3 is no index into 3 rows"),
        ("{rows: 3, columns: 1, set: [[0, 0]]}", "expected [index, row]"),
        ("{rows: 3, pad: 2}", "pad needs a list of rows"),
    ],
)
def test_a_bad_recipe_is_refused(error, recipe, message):
    assert message in error(f"{{op: searchSelf, args: {{k: 1, x: {{$recipe: {recipe}}}}}}}")


PIECES = [
    *"[]{}:,-#&*!\"'\n\t 0.e",
    "<<: ",
    "&a ",
    "*a",
    "!!int ",
    "null",
    "$recipe",
    "$utf16",
    "$float",
    "? ",
]


@pytest.mark.parametrize("examples", [80, pytest.param(400, marks=pytest.mark.sweep)])
def test_damaged_text_loads_or_gets_a_clear_error(load, examples):
    @settings(derandomize=True, deadline=None, max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(
        st.sampled_from([(REGRESS, "f.yaml"), (SHEET, "f.yaml"), (json.dumps(parse_yaml(SHEET)), "f.json")]),
        st.lists(st.tuples(st.integers(0, 250), st.integers(0, 6), st.sampled_from(PIECES)), max_size=3),
    )
    def holds(sample, edits):
        text, name = sample
        for start, length, piece in edits:
            text = text[:start] + piece + text[start + length :]
        try:
            cases = load(text, name)
        except KnncheckError as error:
            assert name in str(error)
        else:
            assert all(call.expect for case in cases for call in case.calls)

    holds()
