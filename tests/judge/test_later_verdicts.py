"""How answers of the radius predictions, several outputs, novelty and density are judged and explained."""

import math
from itertools import islice

import numpy as np
import pytest

from correct import program
from knn_conformance.agree.sameness import are_same
from knn_conformance.answers import derive
from knn_conformance.cli.main import main
from knn_conformance.corpus.fresh import fresh_cases
from knn_conformance.corpus.tailored.choosing import case_named, tailored_cases
from knn_conformance.diagnosis.diagnose import diagnose
from knn_conformance.judge.compare import compare
from knn_conformance.judge.runner import declaration_of, run_cases
from knn_conformance.results import Outcome, Reply, Verdict
from knn_conformance.shrink import edits
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import claiming_all
from knn_conformance.spec.operations import OPERATIONS
from support.in_process import InProcess
from support.sampling import failures, stored_cases

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

EVERYTHING = claiming_all({"profile": "generic"})
FAMILIES = ("in-range", "outputs", "novelty", "kernels")
LATER = ("radiusClassify", "radiusRegress", "novelty", "density")
NAN, PLAIN = math.nan, {"name": "euclidean"}


def call_of(op, *args):
    return Call(op, dict(zip(OPERATIONS[op].arguments, args, strict=True)))


def verdict(call, result, **keys):
    declaration = EVERYTHING.replace(**keys)
    return compare(call, derive(call, declaration), Reply("result", result), declaration).verdict


def cases_of(*families):
    return [case for case in stored_cases("generic") if case.family in families]


def in_range(y, x=((0,), (1,)), r=1):
    return call_of("radiusRegress", [[0], [9]], list(map(list, x)), y, r, PLAIN, "uniform", "arithmetic")


@pytest.mark.parametrize(
    ("y", "result", "is_right"),
    [
        ([4, 6], [5, None], True),
        ([4, 6], [5, NAN], True),
        *(([4, 6], [5, other], False) for other in (0, -(2**63), math.inf, [], [None], "nan", False)),
        ([4, 6], [NAN, NAN], False),
        ([4, 6], [5], False),
        *(([[4, 0], [6, 2]], [[5, 1], blank], True) for blank in (None, NAN, [NAN, NAN], [None, NAN])),
        *(([[4, 0], [6, 2]], [[5, 1], other], False) for other in ([NAN, 0], [NAN], [])),
        ([[4, 0], [6, 2]], [[5, NAN], None], False),
        ([[4], [6]], [5, None], False),
    ],
)
def test_only_null_and_nan_say_that_no_row_is_in_range(y, result, is_right):
    assert verdict(in_range(y), result) is (Verdict.PASS if is_right else Verdict.WRONG)


def test_a_row_that_rounding_may_put_out_of_range_may_leave_a_blank():
    on_the_boundary = in_range([4, 6], x=[[1], [5]])
    assert verdict(on_the_boundary, [None, None]) is Verdict.WRONG
    verdicts = [verdict(on_the_boundary, [got, None], arithmetic="wide") for got in (4, None, 5)]
    assert verdicts == [Verdict.PASS, Verdict.ADMISSIBLE, Verdict.WRONG]


def test_too_many_rows_on_the_boundary_are_bounded():
    call = in_range(list(range(12)), x=[[1]] * 12)
    assert derive(call, EVERYTHING.replace(arithmetic="wide"))["bounded"]
    verdicts = [verdict(call, [got, None], arithmetic="wide") for got in (0, 11, None, 11.01)]
    assert verdicts == [*[Verdict.ADMISSIBLE] * 3, Verdict.WRONG]


def test_one_selection_must_explain_all_the_outputs():
    tied = call_of("regress", [[0]], [[1], [-1]], [[1, 10], [2, 20]], 1, PLAIN, "uniform", "arithmetic")
    verdicts = [verdict(tied, [got]) for got in ([1, 10], [2, 20], [1, 20])]
    assert verdicts == [Verdict.PASS, Verdict.ADMISSIBLE, Verdict.WRONG]


def test_a_row_on_the_edge_of_the_tophat_counts_wholly_or_not_at_all():
    call = call_of("density", [[0]], [[0], [1], [-1], [1 + 2**-40]], 1, "tophat", [1, 2, 2, 3])
    right = [count for count in range(9) if verdict(call, [count / 16]).is_right]
    assert right == [1, 3, 5]


def test_out_of_reach_a_compact_kernel_is_exactly_zero():
    call = call_of("density", [[5]], [[0]], 1, "linear", None)
    assert [verdict(call, [got]) for got in (0, 1e-300)] == [Verdict.PASS, Verdict.WRONG]


def test_a_tie_among_the_rows_follows_the_declared_rule():
    call = call_of("novelty", [[4.25]], [[0], [1], [2], [5], [9], [15]], 2, PLAIN)
    first, last = (derive(call, EVERYTHING.replace(ties=rule)) for rule in ("first", "last"))
    assert first["tied"]
    assert verdict(call, last["nearest"], ties="first") is Verdict.WRONG
    assert verdict(call, last["nearest"]) is Verdict.ADMISSIBLE


def test_null_and_nan_are_the_same_answer():
    call = in_range([[4, 0], [6, 2]])
    results = ([[5, 1], None], [[5, 1], [NAN, NAN]], [[5, 1], [0, 0]])
    null, nan, zero = (
        Outcome(Case("generic/own/case", "", (call,)), 0, Verdict.PASS, call, reply=Reply("result", each))
        for each in results
    )
    assert (are_same(null, nan), are_same(null, zero)) == (True, False)


def test_dropping_rows_or_outputs_keeps_a_call_well_formed():
    given = [[0, 1, 4], [1, 0, 3], [4, 3, 0]]
    novelty = edits.keeping(
        call_of("novelty", [[5, 6, 7]], given, 1, {"name": "precomputed"}), "rows", [0, 2]
    )
    assert (novelty.args["z"], novelty.args["x"]) == ([[5, 7]], [[0, 4], [4, 0]])
    density = edits.keeping(call_of("density", [[0]], [[0], [1]], 1, "linear", [2, 3]), "rows", [1])
    assert density.args["sampleWeights"] == [3]
    assert edits.keeping(in_range([[4, 0], [6, 2]]), "outputs", [1]).args["y"] == [[0], [2]]
    assert edits.length(in_range([4, 6]), "outputs") == 0


def test_a_helper_with_an_operation_s_name_is_not_asked():
    helpers = {"density": lambda points, h: 0, "novelty": lambda *args: 0, "kde": lambda z, x, h: 0}
    assert InProcess(helpers).present == ("kde",)
    assert InProcess({"novelty": lambda z, x, k, metric: 0}).present == ("novelty",)
    assert "novelty" in InProcess(helpers | {"KNNCHECK": {"operations": ["novelty"]}}).present


@pytest.mark.parametrize("style", ["forward", "float32-expanded"])
def test_a_correct_program_passes_the_stored_cases(style):
    candidate = InProcess(program(style, "generic"))
    run = run_cases(candidate, declaration_of(candidate), cases_of(*FAMILIES))
    assert failures(run.outcomes) == []
    assert run.counts[Verdict.PASS] > 80


@pytest.mark.sweep
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_scikit_learn_is_wrong_only_on_integer_targets(precision):
    pytest.importorskip("sklearn")
    from support import sklearn_later

    candidate = InProcess(sklearn_later)
    declaration = declaration_of(candidate, {"precision": precision})
    cases = [*cases_of(*FAMILIES), *tailored_cases(declaration, LATER)[::11]]
    run = run_cases(candidate, declaration, [*cases, *islice(fresh_cases(declaration, LATER, 1), 400)])
    others = [
        each for each in run.failures if (each.call.op, each.call.layout) != ("radiusRegress", "integer")
    ]
    assert failures(others) == []
    assert [finding.code for finding in diagnose(run).findings] == ["nan-cast-to-integer"]


def test_an_id_spells_the_kernel_and_the_outputs():
    claim = EVERYTHING.replace(max_rows=9, dimensions=[2], metrics="euclidean,cosine")
    for case in tailored_cases(claim, LATER)[::17]:
        assert case_named(case.id).calls[0].written == case.calls[0].written, case.id


def causes(module, cases):
    candidate = InProcess(module | {"KNNCHECK": {"profile": "generic", "kernels": "gaussian,tophat"}})
    return diagnose(run_cases(candidate, declaration_of(candidate), cases)).findings


@pytest.mark.parametrize(("constant", "shown"), [(2.0**-52, "2.22045e-16"), (3.5e-13, "3.5e-13")])
def test_a_constant_added_to_every_density_is_named_with_its_value(constant, shown):
    right = program("forward", "generic")
    module = {
        "density": lambda z, x, h, kernel, w: np.add(right.density(z, x, h, kernel, w), constant),
        "kde": lambda z, x, h: np.add(right.kde(z, x, h), constant),
        "log_kde": lambda z, x, h: np.log(np.add(right.kde(z, x, h), constant)),
    }
    found = causes(module, cases_of("kernels", "densities", "plain"))
    assert {each.code for each in found} == {"result-epsilon-added", "logarithm-epsilon-added"}
    assert all(each.cause.startswith(f"{shown} is added") for each in found)


def test_an_overflow_is_not_blamed_on_float32():
    right = program("forward", "generic")

    def kde(z, x, h):
        """Its normaliser overflows where the true density is beyond float32 too."""
        densities = np.array(right.kde(z, x, h))
        return np.where(densities > 1e39, np.inf, densities) if x.shape[1] > 40 else densities

    calls = [call_of("kde", [[0] * p], [[0] * p], 2**-6) for p in (*range(1, 12), *range(50, 60))]
    (finding,) = causes(
        {"kde": kde}, [Case(f"generic/own/c{n}", "", (call,)) for n, call in enumerate(calls)]
    )
    assert finding.how is None


def test_a_file_may_hold_null_only_for_a_query_with_no_row(tmp_path, capsys):
    file, args = tmp_path / "own.yaml", "z: [[0], [9]], x: [[0], [1]], y: [4, 6]"
    expect = 'expect: {exact: ["5", null], nearest: [5, null], tolerance: [0, null]}'
    file.write_text(f"cases:\n- {{id: generic/own/a, op: radiusRegress, args: {{{args}, r: 1}}, {expect}}}")
    assert main(["generate", str(file), "--out", str(tmp_path / "out")]) == 0
    assert main(["show", "generic/own/a", "--fixtures", str(tmp_path / "out")]) == 0
    assert "selects nothing" in capsys.readouterr().out
    file.write_text(f"cases:\n- {{id: generic/own/a, op: regress, args: {{{args}, k: 2}}, {expect}}}")
    assert main(["show", "generic/own/a", "--fixtures", str(file)]) == 2
    assert "null stands only for a query with no row in range" in capsys.readouterr().err
