"""`run` judges against what is stored, and an answer that is damaged or stale never gives a green run."""

import copy
import math
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from knn_conformance.answers import golden
from knn_conformance.cli.main import main
from knn_conformance.corpus.files import PACKAGED, files_under, load_cases
from knn_conformance.corpus.records import to_record
from knn_conformance.corpus.seals import ANSWERS, blank_seal, seal_in, sealed
from knn_conformance.corpus.spell import as_yaml
from knn_conformance.errors import KnncheckError
from knn_conformance.judge.compare import compare
from knn_conformance.results import Reply
from knn_conformance.spec.declaration import declare
from knn_conformance.spec.operations import PROFILES

TIE = "{op: knnRegress, args: {z: [[1.5]], x: [[0], [1], [2], [10]], y: [0, 1, 2, 10], k: 1}}\n"


@pytest.fixture
def stored(tmp_path):
    (tmp_path / "tie.yaml").write_text(TIE)
    assert main(["generate", str(tmp_path / "tie.yaml"), "--out", str(tmp_path / "out")]) == 0
    return tmp_path / "out/tie.yaml"


def run(path, *flags):
    return main(["run", "--example", "numpy", "--profile", "keep-ties", "--fixtures", str(path), *flags])


def alter(path, *replacements):
    text = path.read_text()
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    path.write_text(text)


def test_altering_a_stored_answer_changes_the_result(stored):
    assert run(stored) == 0
    alter(stored, ('"3/2"', '"5/2"'), ("nearest: [1.5]", "nearest: [2.5]"))
    assert run(stored) == 1


def test_an_answer_for_other_keys_is_not_used(stored):
    alter(stored, ('"3/2"', '"5/2"'), ("nearest: [1.5]", "nearest: [2.5]"))
    assert run(stored, "--arithmetic", "wide") == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"3/2"', '"5/2"', "expect.exact[0]: 5/2 is not what nearest says, 1.5"),
        ("nearest: [1.5]", "nearest: [1.5000000000000002]", "3/2 is not what nearest says"),
        ('"3/2"', '"3/0"', "is no fraction or decimal"),
        ("nearest: [1.5]", "nearest: []", "expect.nearest: expected a list of 1, not of 0"),
        ("nearest: [1.5]", "nearest: [.nan]", "expected a number"),
        ("nearest: [1.5], ", "", "nearest is missing"),
        ("tolerance: [", "tolerance: [-", "expected a finite tolerance"),
        ("tolerance: [", "tolerance: [.inf]} # ", "expected a finite tolerance"),
        ("tolerance", "tolerence", "did you mean 'tolerance'?"),
        ("expect: {", "expect: {} # ", "exact is missing"),
        ("expect: {", "expect: [1.5] # ", "expected a mapping"),
        ("expect: {", "expect: {refusal: allowed} # ", "exact is missing"),
        ("k: 1", "k: 3", "the inputs have changed"),
        ("knnRegress", "knnWeighted", "the inputs have changed"),
        ("since: 1", "declared: {precision: float32}", "the inputs have changed"),
        ("k: 1}\n  digest", "k: 4}\n  #", "this is not the exact answer"),
    ],
)
def test_a_damaged_or_stale_answer_stops_the_run(stored, capsys, old, new, message):
    alter(stored, (old, new))
    assert run(stored) == 2
    error = capsys.readouterr().err
    assert message in error and f"{stored}:" in error


@pytest.fixture
def with_text_labels(tmp_path):
    args = "{z: [[0], [9]], x: [[1], [3]], labels: [b, a], r: 1}"
    (tmp_path / "text.yaml").write_text(f"{{op: radiusClassify, args: {args}}}")
    assert main(["generate", str(tmp_path / "text.yaml"), "--out", str(tmp_path / "out")]) == 0
    return tmp_path / "out/text.yaml"


def test_an_answer_of_text_labels_is_read_without_its_seal(with_text_labels):
    alter(with_text_labels, ("generated:", "#"))
    assert load_cases([with_text_labels])[0].calls[0].expect["labels"] == ["b", None]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[b, null]", "[a, null]", "'a' is not what nearest says"),
        ("[1, null]", "[2, null]", "number of a class"),
    ],
)
def test_an_altered_text_label_is_noticed(with_text_labels, old, new, message):
    alter(with_text_labels, (old, new))
    with pytest.raises(KnncheckError, match=message):
        load_cases([with_text_labels])


def test_edited_inputs_are_answered_anew_once_expect_is_deleted(stored):
    alter(stored, ("k: 1", "k: 4"), ("expect:", "#"))
    assert load_cases([stored])[0].calls[0].expect["exact"] == ["13/4"]


@pytest.mark.parametrize("name", ["own.yaml", "own.json", "declared.yaml"])
def test_files_of_release_0_2_open_whole_whether_sealed_or_edited(name, tmp_path):
    path = Path(__file__).parent / "released" / name
    assert seal_in(path.read_bytes()).intact
    (tmp_path / name).write_text(path.read_text() + "\n")
    cases = load_cases([path])
    assert len(cases) == path.read_text().count("hunts")
    assert all(call.expect for case in cases for call in case.calls)
    assert repr(load_cases([tmp_path])) == repr(cases)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("pad: 2", "spiral: 2", "unknown recipe key 'spiral'"),
        ("op: lof", "op: farthest", "unknown operation 'farthest'"),
        ("layout: fortran", "layout: tiled", "unknown layout 'tiled'"),
        ("labels:", "names:", "unknown argument of classify 'names'"),
        ("since:", "until:", "unknown key 'until'"),
        ("format: 1", "format: 2", "upgrade knncheck"),
    ],
)
def test_a_seal_does_not_excuse_what_a_later_release_added(tmp_path, old, new, message):
    text = (Path(__file__).parent / "released/own.yaml").read_text().replace(old, new)
    (tmp_path / "later.yaml").write_text(sealed(re.sub(r"knncheck answers \w+", blank_seal(ANSWERS), text)))
    assert seal_in((tmp_path / "later.yaml").read_bytes()).intact
    with pytest.raises(KnncheckError, match=message):
        load_cases([tmp_path])


def test_sealed_files_load_without_pydantic():
    code = (
        "import sys; from knn_conformance.corpus.files import load_cases\n"
        "print(len(load_cases(profile='id-order')), 'pydantic' in sys.modules)"
    )
    count, is_loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert int(count) > 100 and is_loaded == "False"


@pytest.mark.sweep
@pytest.mark.parametrize("profile", PROFILES)
def test_the_corpus_passes_the_checks_that_its_seals_spare_it(profile, tmp_path):
    for path in files_under(PACKAGED / profile):
        (tmp_path / path.name).write_text(path.read_text() + "# edited\n")
    assert repr(load_cases([tmp_path])) == repr(load_cases([], profile))


@pytest.fixture
def exported(tmp_path):
    path = tmp_path / "documented.yaml"
    path.write_text((PACKAGED / "keep-ties/documented.yaml").read_text())
    return path


def test_altering_an_answer_of_the_corpus_changes_the_result(exported):
    alter(exported, ('exact: ["3/2"], nearest: [1.5]', 'exact: ["5/2"], nearest: [2.5]'))
    assert run(exported) == 1


def test_altering_an_input_of_the_corpus_stops_the_run(exported, capsys):
    alter(exported, ("z: [[1.5]]", "z: [[1.75]]"))
    assert run(exported) == 2
    assert "this is not the exact answer for these inputs" in capsys.readouterr().err


def test_an_input_that_keeps_the_exact_answer_gets_its_own_tolerance(exported):
    def tolerance():
        (case,) = (case for case in load_cases([exported]) if case.id.endswith("one-neighbour-tie"))
        return case.calls[0].expect["tolerance"][0]

    before = tolerance()
    cases = exported.read_text().split("\n- id: ")
    tie = next(case for case in cases if case.startswith("keep-ties/documented/one-neighbour-tie"))
    alter(exported, (tie, tie.replace("[0,1,2,10,11,12]", "[0,-1000,1003,10,11,12]")))
    assert tolerance() > 100 * before


def test_own_files_keep_the_spelling_of_the_first_release(stored):
    text = stored.read_text()
    assert "  since: 1\n" in text and "x: [[0], [1], [2], [10]]" in text and "  digest: " in text


@pytest.fixture(scope="module")
def samples():
    """The smallest case with each operation and set of keys in its answer."""
    found = {}
    for case in sorted(load_cases(), key=lambda case: len(repr(case))):
        if len(case.calls) == 1 and len(repr(case)) < 2500:
            found.setdefault((case.calls[0].op, *case.calls[0].expect), case)
    return list(found.values())


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


JUNK = [
    None,
    True,
    -1,
    0,
    1,
    99,
    10**400,
    0.5,
    math.nan,
    math.inf,
    "",
    "due",
    [],
    [[]],
    [0],
    {},
    {"rows": []},
]


@pytest.mark.parametrize("examples", [120, pytest.param(1000, marks=pytest.mark.sweep)])
def test_a_damaged_case_gets_an_error_or_a_verdict(samples, tmp_path, examples):
    @settings(derandomize=True, deadline=None, max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=True))
    def holds(random):
        case = random.choice(samples)
        record = copy.deepcopy(to_record(case))
        if random.random() < 0.3:
            del record["digest"]
        holder, key = random.choice(list(places(record if random.random() < 0.4 else record["expect"])))
        if random.random() < 0.3:
            del holder[key]
        else:
            holder[key] = random.choice(JUNK)
        (tmp_path / "damaged.yaml").write_text(as_yaml({"cases": [record]}))
        try:
            (call,) = load_cases([tmp_path / "damaged.yaml"])[0].calls
        except KnncheckError as error:
            assert "damaged.yaml:" in str(error)
            return
        if call.expect is not None:
            for source in (case.calls[0], call):
                reply = Reply("result", golden(source, source.expect))
                assert compare(call, call.expect, reply, declare({"profile": case.profile})).verdict

    holds()
