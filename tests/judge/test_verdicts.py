"""What the judge accepts and what it does not, one rule at a time."""

import copy
import math

import pytest

from knn_conformance.answers import derive, golden
from knn_conformance.answers.claims import prepare
from knn_conformance.judge.compare import compare, flaws_of
from knn_conformance.results import Reply
from knn_conformance.spec.cases import Call, Case
from knn_conformance.spec.declaration import claiming_all
from knn_conformance.spec.operations import OPERATIONS

EUCLIDEAN = {"name": "euclidean"}
REFUSAL = Reply("error", message="no")
CROSS = [[3, 4], [5, 0], [0, -5], [9, 9]]
INEXACT_TIE = [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [9, 9, 9]]


def judging(op, *args, **keys):
    """A function from an answer to its verdict. It carries the exact answer and the expectation."""
    operation = OPERATIONS[op]
    declaration = claiming_all({"profile": operation.profile, **keys})
    call = Call(op, dict(zip(operation.arguments, args, strict=True)))
    sent, expectation = prepare(Case(f"{operation.profile}/test/case", "", (call,)), call, declaration)

    def verdict(answer):
        reply = answer if isinstance(answer, Reply) else Reply("result", answer)
        return compare(sent, expectation, reply, declaration).verdict

    verdict.golden, verdict.expectation = golden(sent, expectation), expectation
    return verdict


def found(*rows):
    return {"indices": [list(rows)]}


def test_a_binding_tie_must_be_kept():
    verdict = judging("neighboursOf", [[0, 0]], CROSS, 1)
    assert verdict([[1, 1, 1, 0]]) == verdict([[True, True, True, False]]) == "pass"
    assert verdict([[1, 1, 0, 0]]) == verdict([[1, 1, 1, 1]]) == verdict([[1, 1, 2, 0]]) == "wrong"


@pytest.mark.parametrize("arithmetic", ["rescaled", "wide"])
def test_the_same_tie_may_split_under_other_arithmetic(arithmetic):
    assert judging("neighboursOf", [[0, 0]], CROSS, 1, arithmetic=arithmetic)([[0, 1, 0, 0]]) == "admissible"


def test_an_inexact_tie_may_split_unless_the_arithmetic_is_exact():
    assert judging("neighboursOf", [[0, 0, 0]], INEXACT_TIE, 1)([[0, 1, 0]]) == "admissible"
    assert judging("neighboursOf", [[0, 0, 0]], INEXACT_TIE, 1, arithmetic="exact")([[0, 1, 0]]) == "wrong"


@pytest.mark.parametrize(("arithmetic", "verdict"), [("rescaled", "wrong"), ("wide", "admissible")])
def test_identical_rows_bind_when_rescaled_and_not_when_wide(arithmetic, verdict):
    assert judging("neighboursOf", [[0, 0]], [[0.1, 0.3]] * 2, 1, arithmetic=arithmetic)([[1, 0]]) == verdict


def test_identical_rows_bind_only_along_one_coordinate():
    assert judging("neighboursOf", [[0, 0]], [[0.1, 0.3]] * 2, 1)([[1, 0]]) == "admissible"
    assert judging("neighboursOf", [[0, 0]], [[0.1, 0], [0, -0.1]], 1)([[1, 0]]) == "wrong"


@pytest.mark.parametrize("scale", [1, 2.0**-400, 2.0**400])
def test_rows_may_swap_only_within_rounding(scale):
    def swapped(ulps):
        return judging("neighboursOf", [[0]], [[scale], [scale * (1 + ulps * 2.0**-52)]], 1)([[0, 1]])

    assert (swapped(1), swapped(8)) == ("admissible", "wrong")


def test_exact_sums_that_differ_by_one_cannot_swap_in_float32():
    x = [[250] * 16 + [1] + [0] * 100, [250] * 16 + [0] * 101, [1] * 117]
    assert judging("search", [[0] * 117], x, 2, EUCLIDEAN, precision="float32")(found(2, 0)) == "wrong"


def test_given_distances_have_no_interval():
    assert judging("nearestK", [[1, math.nextafter(1, 2)]], 1)([[1, 1]]) == "wrong"


def test_cancellation_is_wrong_unless_declared():
    args = [[1.7e9 + 2]], [[1.7e9], [1.7e9 + 3], [1.7e9 + 10]], 1, EUCLIDEAN
    assert judging("search", *args)(found(0)) == "wrong"
    assert judging("search", *args, arithmetic="expanded")(found(0)) == "admissible"


def test_an_inexact_zero_under_a_reciprocal_is_unclaimed():
    def verdict(at):
        args = [[at]], [[at], [5]], [1, 2], 2, EUCLIDEAN, "inverse", "arithmetic"
        return judging("regress", *args, arithmetic="expanded")([1])

    assert (verdict(0.1), verdict(3)) == ("unclaimed", "pass")


@pytest.mark.parametrize(
    ("ties", "verdicts"),
    [
        ("any", ["pass", "admissible", "admissible", "wrong"]),
        ("first", ["pass", "wrong", "wrong", "wrong"]),
        ("last", ["wrong", "wrong", "pass", "wrong"]),
        ("keep", ["wrong", "wrong", "wrong", "admissible"]),
    ],
)
def test_tie_rules(ties, verdicts):
    verdict = judging("search", [[0, 0]], CROSS, 2, EUCLIDEAN, ties=ties)
    assert [verdict(found(*rows)) for rows in ([0, 1], [1, 0], [2, 1], [2, 0, 1])] == verdicts


@pytest.mark.parametrize(
    "rows", [[1, 2, 3], [0, 1, 1], [0, 1, 9], [1, 0, 2], [0, 1], [0, 1, 2, 3], [0, 1, -1]]
)
def test_a_tie_excuses_no_missing_repeated_invented_or_misplaced_row(rows):
    assert judging("search", [[0]], [[1], [2], [-2], [2]], 3, EUCLIDEAN)(found(*rows)) == "wrong"


def test_distances_belong_to_the_rows_returned():
    verdict = judging("search", [[0, 0]], CROSS, 1, EUCLIDEAN)
    assert verdict(found(2) | {"distances": [[5.0]]}) == "admissible"
    assert verdict(found(2) | {"distances": [[25.0]]}) == "wrong"


def test_the_boundary_of_a_radius_binds_only_for_exact_sums():
    assert judging("radius", [[0, 0]], [[3, 4]], 5, EUCLIDEAN)(found()) == "wrong"
    assert judging("radius", [[0, 0]], [[0.3, 0.4]], 0.5, EUCLIDEAN)(found()) in ("pass", "admissible")
    assert judging("radius", [[0]], [[5]], 5, {"name": "minkowski", "p": 3})(found()) == "admissible"


def test_an_average_must_come_from_one_selection():
    verdict = judging("regress", [[0, 0]], CROSS, [1, 2, 8, 0], 2, EUCLIDEAN, "uniform", "arithmetic")
    assert [verdict([mean]) for mean in (1.5, 4.5, 5, 11 / 3)] == [
        "pass",
        "admissible",
        "admissible",
        "wrong",
    ]


def test_too_many_selections_are_bounded():
    args = [[0]], [[1]] * 40, list(range(40)), 10, EUCLIDEAN, "uniform", "arithmetic"
    verdict = judging("regress", *args)
    assert verdict.expectation["bounded"]
    assert [verdict([mean]) for mean in (4.4, 4.5, 34.5, 34.6)] == ["wrong", "pass", "admissible", "wrong"]


def test_one_choice_of_neighbours_explains_every_outlier_factor():
    verdict = judging("lof", [[0], [2], [4], [5]], 1, EUCLIDEAN)
    assert [verdict([1, second, 1, 1]) for second in (1, 2, 1.5)] == ["pass", "admissible", "wrong"]


def test_weighted_votes_bind_only_when_exact():
    def larger_label(far, count):
        args = [[0]], [[1]] + [[far]] * count, [7] + [3] * count, count + 1, EUCLIDEAN, "inverse"
        return judging("classify", *args, vote_ties="smallest")([7])

    assert (larger_label(2, 2), larger_label(3, 3)) == ("wrong", "admissible")


def test_centroid_ties_bind_only_between_small_classes():
    def one_marked(size):
        x, g = [[-1]] * size + [[1]] * size, [[1, 0]] * size + [[0, 1]] * size
        return judging("centroidPredict", [[0]], x, g)([[1, 0]])

    assert (one_marked(2), one_marked(3)) == ("wrong", "admissible")


def test_weights_may_be_normalised_before_the_vote():
    args = [[0]], [[1], [1], [4], [4], [8], [8], [8]], [0, 1, 1, 2, 2, 0, 0], 7, EUCLIDEAN, "inverse"
    assert judging("classify", *args, vote_ties="smallest")([1]) == "admissible"


def test_hamming_may_be_one_less_the_matches():
    verdict = judging("search", [[0] * 100], [[1] + [0] * 99], 1, {"name": "hamming"})
    assert verdict(found(0) | {"distances": [[1 - 99 / 100]]}) == "pass"


def test_an_exact_sum_one_ulp_outside_a_radius_is_outside():
    assert judging("radius", [[0]], [[5]], math.nextafter(5, 0), {"name": "manhattan"})(found(0)) == "wrong"


def test_a_squared_radius_binds_only_where_its_root_is_exact():
    assert judging("radius", [[0, 0]], [[1, 1]], 2, {"name": "sqeuclidean"})(found()) == "admissible"
    assert judging("radius", [[0, 0]], [[3, 4]], 25, {"name": "sqeuclidean"})(found()) == "wrong"


@pytest.mark.parametrize("x", [[[0], [0]], [[1], [-1]]])
def test_a_weighted_median_at_exactly_half(x):
    verdict = judging("regress", [[0]], x, [2, 8], 2, EUCLIDEAN, "inverse", "median")
    assert [verdict([value]) for value in (2, 5, 8)] == ["pass", "admissible", "wrong"]


def test_tolerances_see_float32_an_added_epsilon_and_a_lost_density():
    verdict = judging("knnRegress", [[0]], [[0], [1], [2]], [0, 0, 1], 3)
    assert [verdict([mean]) for mean in (1 / 3, 0.3333333432674408, 1 / (3 + 1e-10))] == [
        "pass",
        "wrong",
        "wrong",
    ]
    assert (
        judging("knnRegress", [[0]], [[0], [1], [2]], [0, 0, 1], 3, precision="float32")([0.33333334])
        == "pass"
    )
    assert judging("kernelDensity", [[30.3]], [[0]], 1)([0.0]) == "wrong"
    assert judging("kernelDensity", [[50]], [[0]], 1)([0.0]) == "pass"


@pytest.mark.parametrize(
    "answer", [None, 1, [[1]], [], [1, 1], [True], ["1"], [None], [math.nan], [10**400], {}]
)
def test_nothing_is_broadcast_or_converted(answer):
    verdict = judging("knnRegress", [[0]], [[0]], [1], 1)
    assert (verdict([1]), verdict(answer)) == ("pass", "wrong")


@pytest.mark.parametrize(
    ("rule", "verdicts"),
    [("any", ("pass", "admissible")), ("refuse", ("wrong", "pass")), ("clamp", ("pass", "refused"))],
)
def test_excess_k(rule, verdicts):
    verdict = judging("search", [[0]], [[1]], 2, EUCLIDEAN, excess_k=rule)
    assert (verdict(found(0)), verdict(REFUSAL)) == verdicts


def test_a_crash_or_a_changed_input_is_never_a_refusal():
    verdict = judging("distance", [], [], "L2", 2, [])
    replies = REFUSAL, Reply("crash"), Reply("timeout"), Reply("error", changed=("a",))
    assert list(map(verdict, replies)) == ["pass", "crash", "timeout", "wrong"]


def test_the_diagonal_when_k_reaches_n():
    verdict = judging("neighboursIn", [[0], [1]], 2)
    assert [verdict(m) for m in ([[1, 1], [1, 1]], [[0, 1], [1, 0]], [[1, 0], [0, 1]])] == [
        "pass",
        "admissible",
        "wrong",
    ]


def test_the_pushed_diagonal_is_infinite_in_float32():
    assert judging("apartFrom", [[0]], precision="float32", range="ordinary")([[math.inf]]) == "pass"
    assert judging("apartFrom", [[0]], precision="float32")([[1e300]]) == "pass"
    assert judging("apartFrom", [[0]])([[math.inf]]) == "wrong"


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_extreme_scales_need_the_full_range(size):
    args = [[0]], [[3 * size], [size]], 1, EUCLIDEAN
    assert judging("search", *args, range="ordinary")(found(0)) == "unclaimed"
    assert judging("search", *args)(found(0)) == "wrong"


def test_overflow_in_id_order():
    largest = 1.7976931348623157e308
    straddling = judging("distance", [largest, 1e300], [0, 0], "L2", 2, [1, 1])
    assert (straddling(largest), straddling(REFUSAL)) == ("pass", "admissible")
    assert judging("distance", [largest, largest], [0, 0], "L2", 2, [1, 1])(largest) == "wrong"
    assert judging("distance", [largest], [-largest], "L2", 2, [4])(largest / 2) == "wrong"


class TestIdOrder:
    @staticmethod
    def judging(first, second):
        samples = [
            {"id": name, "x": x, "y": y, "category": name.upper(), "target": target}
            for name, (x, y), target in (("a", first, 1), ("b", second, 2))
        ]
        settings = {"k": 1, "metric": "L2", "p": 2, "scales": [1, 1], "provenance": ""}
        return judging("derive", {"samples": samples, "query": {"x": 0, "y": 0}} | settings)

    @staticmethod
    def b_first(answer, nearer):
        answer = copy.deepcopy(answer)
        a, b = answer["rows"]
        answer["rows"] = [b | {"rank": 1, "selected": True}, a | {"rank": 2, "selected": False}]
        if nearer:
            answer["rows"][0]["distance"] = math.nextafter(b["distance"], 0)
        votes = [{"category": "A", "count": 0}, {"category": "B", "count": 1}]
        return answer | {
            "selectedIds": ["b"],
            "votes": votes,
            "classification": "B",
            "regression": 2,
            "boundaryTie": not nearer,
        }

    def test_a_split_tie_must_show_in_the_reported_distances(self):
        verdict = self.judging((7, 6), (9, 2))
        assert verdict(verdict.golden) == "pass"
        assert verdict(self.b_first(verdict.golden, nearer=True)) == "admissible"
        assert verdict(self.b_first(verdict.golden, nearer=False)) == "wrong"
        assert verdict(self.b_first(verdict.golden, nearer=True) | {"boundaryTie": True}) == "wrong"
        assert verdict(self.b_first(verdict.golden, nearer=True) | {"regression": 1}) == "wrong"

    def test_mirror_images_cannot_split(self):
        verdict = self.judging((7, 6), (-7, 6))
        assert verdict(self.b_first(verdict.golden, nearer=True)) == "wrong"

    def test_every_field_is_judged_and_extra_ones_are_not(self):
        verdict = self.judging((1, 0), (2, 0))
        assert verdict(verdict.golden | {"state": None, "more": 1}) == "pass"
        for field in verdict.golden:
            assert (
                verdict({name: value for name, value in verdict.golden.items() if name != field}) == "wrong"
            )
            assert verdict(verdict.golden | {field: 0}) == "wrong"


FAR_OUT = [[1e9 + gap] for gap in (1, 2, 3)]


def test_reported_distances_must_ascend_even_where_any_order_of_rows_is_admissible():
    verdict = judging("search", [[1e9]], FAR_OUT, 3, EUCLIDEAN, arithmetic="expanded")
    assert verdict(found(2, 0, 1)) == "admissible"
    assert verdict(found(2, 0, 1) | {"distances": [[0, 0, 8]]}) == "admissible"
    assert verdict(found(2, 0, 1) | {"distances": [[3, 1, 2]]}) == "wrong"


def test_the_rounding_of_a_root_may_reverse_two_reported_distances():
    verdict = judging("search", [[0, 0]], [[3, 4], [5, 0]], 2, {"name": "minkowski", "p": 2})
    assert verdict(found(0, 1) | {"distances": [[math.nextafter(5, 6), 5]]}) == "pass"


def test_reported_distances_must_lie_within_the_radius():
    verdict = judging("radius", [[1e9]], FAR_OUT, 2, EUCLIDEAN, arithmetic="expanded")
    assert verdict(found(0, 1, 2) | {"distances": [[0, 0, math.nextafter(2, 3)]]}) == "admissible"
    assert verdict(found(0, 1, 2) | {"distances": [[1, 2, 3]]}) == "wrong"


def test_one_reading_of_the_diagonal_holds_for_a_whole_answer():
    verdict = judging("neighboursIn", [[0], [1]], 2)
    assert verdict([[1, 1], [1, 1]]) == "pass"
    assert verdict([[0, 1], [1, 0]]) == "admissible"
    assert verdict([[0, 1], [1, 1]]) == verdict([[1, 1], [1, 0]]) == "wrong"


def test_flaws_name_every_wrong_part_of_every_query():
    declaration = claiming_all({"profile": "generic"})
    call = Call("search", {"z": [[0]] * 4, "x": [[1], [2], [4], [8]], "k": 2, "metric": EUCLIDEAN})
    result = {"indices": [[0, 1], [1, 0], [2, 3], [0, 1]], "distances": [[1, 2], [2, 1], [4, 8], [1.5, 5]]}
    flaws = flaws_of(call, derive(call, declaration), Reply("result", result), declaration)
    assert [flaw[:3] for flaw in flaws] == [(1, "order", 1), (2, "rows", 2), (3, "distances", 3)]
