"""What vector stores export: ids, long tables, filters and deleted rows. And the same of a live index."""

import csv
import json
import math
import uuid
from html.parser import HTMLParser
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from knn_conformance.bulk import audit
from knn_conformance.bulk.auditing import live_index
from knn_conformance.bulk.auditing.findings import FilterBand
from knn_conformance.bulk.auditing.live import Live
from knn_conformance.bulk.auditing.report import report_lines
from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError
from knn_conformance.spec.declaration import declare
from support.in_process import InProcess

RANDOM = np.random.default_rng(0)
X, Z = (RANDOM.normal(size=(count, 6)).astype(np.float32) for count in (300, 24))
TENANTS = np.array(["tiny"] * 3 + ["a", "b", "c"] * 99)
ASKING = np.array(["tiny", "nobody"] + ["a", "b"] * 11)
DELETED = np.arange(300) % 7 == 6
K = 5
KEYS = {"ids": "id", "query_ids": "qid", "match": "tenant", "where": "deleted = false"}
FLAGS = ["--ids", "id", "--query-ids", "qid", "--match", "tenant", "--where", "deleted = false"]
DATA = ["--train", "x.csv:v", "--queries", "z.csv:v", *FLAGS]


def write(name, header, lines):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *lines])


def cell(point):
    return f"[{','.join(map(str, point))}]"


@pytest.fixture(autouse=True)
def _exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [(f"d{row}", TENANTS[row], DELETED[row], cell(X[row])) for row in range(len(X))]
    write("x.csv", ["id", "tenant", "deleted", "v"], rows)
    write("z.csv", ["qid", "tenant", "v"], [(100 + q, ASKING[q], cell(Z[q])) for q in range(len(Z))])


def searched(fetched=None, filtering=True, deleting=True, k=K):
    """Lines of a float32 store that filters the first `fetched` rows."""
    lines = []
    for query, point in enumerate(Z):
        distances = np.sqrt(((X - point) ** 2).sum(axis=1))
        order = np.argsort(distances)[:fetched]
        order = order[((TENANTS[order] == ASKING[query]) | (not filtering)) & ~(DELETED[order] & deleting)]
        lines += [[100 + query, f"d{row}", at + 1, float(distances[row])] for at, row in enumerate(order[:k])]
    return lines


def audited(lines, columns=("qid", "id", "rank", "distance"), **options):
    shuffled = [lines[at] for at in np.random.default_rng(1).permutation(len(lines))]
    kept = [at for at, name in enumerate(columns) if name]
    write("a.csv", [columns[at] for at in kept], [[line[at] for at in kept] for line in shuffled])
    return audit("x.csv:v", "z.csv:v", "a.csv", **KEYS | options)


def text(result):
    return "\n".join(report_lines(result))


def codes(result):
    return [cause.code for cause in result.causes]


def test_a_correct_float32_store_passes_with_short_lists_where_few_rows_match():
    result = audited(searched())
    assert (result.outcome, result.recall, result.k, result.hints) == ("pass", 1, K, ())
    assert "precision float32 (assumed from the data's digits)" in text(result)
    bands = [(band.least, band.queries, band.recall) for band in result.neighbours.by_filter_size]
    assert bands == [(0, 1, None), (3, 1, 1), (85, 22, 1)]


def test_a_float64_program_that_read_the_same_text_passes_too():
    x, z = (np.round(each.astype(float) + 500, 2) for each in (X, Z))
    distances = np.linalg.norm(x - z[:, None], axis=2)
    rows = np.argsort(distances)[:, :K]
    write(
        "a.csv", ["query_id", "id", "distance"], [(q, r, distances[q, r]) for q in range(24) for r in rows[q]]
    )
    result = audit(x, z, "a.csv", ids=np.arange(300), query_ids=np.arange(24))
    assert (result.outcome, result.declaration.precision) == ("pass", "float64")


def test_a_query_with_no_lines_is_an_empty_answer():
    result = audited([line for line in searched() if line[0] not in (100, 105, 106, 107)])
    assert result.neighbours.wrong.tolist() == result.neighbours.short.tolist() == [100, 105, 106, 107]
    assert (result.recall, codes(result)) == (19 / 23, [])


@pytest.mark.parametrize("fetched", [K, 14])
def test_a_filter_after_selection_is_named(fetched):
    result = audited(searched(fetched), k=K)
    assert (result.outcome, codes(result)) == ("fail", ["filter-after-selection"])
    assert f"about {fetched} nearest rows of the whole table" in text(result)


def test_lists_that_are_short_for_another_reason_are_not_blamed_on_the_filter():
    result = audited(searched(k=K - 1), k=K)
    assert (result.outcome, codes(result)) == ("fail", [])


@pytest.mark.parametrize(
    ("fault", "code", "words"),
    [
        ({"deleting": False}, "removed-row-listed", "is deleted, going by 'deleted = false'"),
        ({"filtering": False}, "filtered-row-listed", "has tenant 'c', not '"),
    ],
)
def test_an_excluded_row_is_wrong_whatever_the_recall(fault, code, words):
    result = audited(searched(**fault), min_recall=0, worst=30)
    assert (result.neighbours_outcome, result.outcome, codes(result)) == ("pass", "fail", [code])
    assert (words in text(result), result.order.outcome, result.distances.outcome) == (True, "pass", "pass")


def test_a_deleted_row_needs_no_vector():
    x, alive = np.array([[np.nan, 0], [0, 0], [1, 0], [1, 1], [0, 1]]), np.arange(5) > 1
    options = {"where": alive, "metric": "cosine"}
    assert audit(x, [[1, 0.1]], [[2, 3]], **options).passed
    result = audit(x, [[1, 0.1]] * 2, [[0, 2], [4, -1]], **options)
    assert (result.returned.deleted.tolist(), result.neighbours.wrong.tolist()) == ([0], [0, 1])


def test_a_filter_that_leaves_nothing_to_find_is_no_pass():
    assert audit(X, Z[:1], [[-1]], where=np.zeros(300, bool), min_recall=0).outcome == "no verdict"


@pytest.mark.sweep
def test_a_repeat_a_long_list_an_order_and_a_distance_fail_an_approximate_store():
    lines, unranked = searched(), ("qid", "id", None, "distance")
    repeated = audited([*lines[:-1], [*lines[-2][:2], K, lines[-2][3]]], min_recall=0)
    assert (repeated.outcome, repeated.returned.repeated.tolist()) == ("fail", [123])
    longer = audited([*lines, searched(k=K + 1)[-1]], unranked, k=K, min_recall=0)
    assert (longer.outcome, longer.returned.too_long.tolist()) == ("fail", [123])
    lines[-1][2], lines[-2][2] = K - 1, K
    assert audited(lines, min_recall=0).order.wrong.tolist() == [123]
    assert audited(lines, unranked).passed
    lines[3][3] *= 2
    assert audited(lines, unranked, min_recall=0).distances.wrong.tolist() == [102]


def test_a_smaller_k_takes_the_nearest_lines():
    assert audited(searched(), ("qid", "id", None, "distance"), k=2).passed
    with pytest.raises(KnncheckError, match="in no known order"):
        audited(searched(), ("qid", "id", None, None), k=2)


@pytest.mark.parametrize(("column", "outcome"), [("distance", "fail"), ("score", "no verdict")])
def test_squared_distances_need_the_option_that_a_hint_names(column, outcome):
    lines, columns = [[*line[:3], line[3] ** 2] for line in searched()], ("qid", "id", "rank", column)
    result = audited(lines, columns)
    assert (result.outcome, result.hints) == (outcome, ("the stored distances fit --distances-are squared",))
    assert audited(lines, columns, distances_are="squared").passed


def test_a_quantised_store_passes_within_its_loss_and_a_doubled_distance_does_not():
    lines = [[*line[:3], line[3] + 0.01 * np.sin(at)] for at, line in enumerate(searched())]
    assert "--distance-error" in audited(lines, min_recall=0.9).hints[0]
    assert audited(lines, min_recall=0.9, distance_error=0.01).passed
    assert not audited([[*line[:3], 2 * line[3]] for line in lines], min_recall=0.9, distance_error=0.01)


def test_distances_with_few_digits_are_told_so_and_excuse_no_wrong_one():
    lines = [[*line[:3], round(line[3], 3)] for line in searched()]
    assert "PASS distances (saved with 3 decimals)" in text(audited(lines))
    lines[-1][3] = round(lines[-1][3] + 0.002, 3)
    result = audited(lines)
    assert (result.distances.wrong.tolist(), result.hints) == ([123], ())


def test_the_reports_have_ids_and_keep_text_as_text(capsys):
    name = "<script>q</script>"
    write(
        "z.csv",
        ["qid", "tenant", "v"],
        [(name if q == 2 else 100 + q, ASKING[q], cell(Z[q])) for q in range(24)],
    )
    write("a.csv", ["qid", "id", "rank", "distance"], [line for line in searched() if line[0] != 102])
    assert main(["audit", *DATA, "--answers", "a.csv", "--json", "r.json", "--html", "r.html"]) == 1
    assert f"query '{name}': 0 of 5 right" in capsys.readouterr().out
    found = json.loads(Path("r.json").read_text())["neighbours"]
    assert (found["wrong"], found["worst"][0]["missed"][0][0][0]) == ([name], "d")
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(Path("r.html").read_text())
    assert "script" not in [tag for tag, _ in tags]
    assert [each["data-count"] for _, each in tags if "data-count" in each] == ["1", "22"]


STORE = """
import numpy as np

class Index:
    def __init__(self, dimensions, metric):
        self.rows = {}

    def add(self, ids, x, tags):
        assert max(tags) < 256
        self.rows.update(zip(np.asarray(ids).tolist(), zip(x, tags)))

    def remove(self, ids):
        for name in np.asarray(ids).tolist():
            del self.rows[name]

    def query(self, z, k, where):
        found = [self.nearest(q, k, where) for q in z]
        return {"ids": [[n for _, n in f] for f in found], "distances": [[d for d, _ in f] for f in found]}

    def nearest(self, q, k, where):
        ranked = sorted((float(np.linalg.norm(x - q)), name) for name, (x, _) in self.rows.items())
        return [each for each in ranked if not where or self.rows[each[1]][1] in where["tags"]][:k]
"""


def live(source=STORE, **keys):
    declared = declare({"profile": "index", "filters": True, "precision": "float32"}, keys)
    return Live(InProcess.from_source(source), declared)


def live_audit(candidate, queries="z.csv:v"):
    keys = KEYS if queries else KEYS | {"query_ids": None}
    return audit("x.csv:v", queries, candidate, K, **keys)


@pytest.mark.parametrize("ids", ["int32", "text"])
def test_a_correct_live_index_passes(ids):
    result = live_audit(live(ids=ids))
    assert (result.outcome, result.recall, result.distances.outcome) == ("pass", 1, "pass")


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        ("del self.rows[name]", "pass", "removed-row-listed"),
        ("in ranked if", "in ranked[:k] if", "filter-after-selection"),
        ("not where or", "True or", "filtered-row-listed"),
    ],
)
def test_a_faulty_live_index_is_named(old, new, code):
    result = live_audit(live(STORE.replace(old, new), min_recall=0.5))
    assert (result.outcome, codes(result)) == ("fail", [code])


def test_a_live_index_with_many_groups_no_remove_or_no_queries(monkeypatch):
    monkeypatch.setattr(live_index, "UNUSED_TAG", 2)
    monkeypatch.setattr(live_index, "MOST_PER_CALL", 400)
    result = live_audit(live(STORE.replace("def remove", "def _remove")), queries=None)
    assert (result.outcome, len(result.not_judged)) == ("pass", 2)


def test_a_live_index_is_asked_only_what_it_declares():
    with pytest.raises(KnncheckError, match="needs filters"):
        live_audit(live(filters=False))
    with pytest.raises(KnncheckError, match="above max_rows"):
        live_audit(live(max_rows=100))
    with pytest.raises(KnncheckError, match="int8 does not hold"):
        live_audit(live(values="int8"))
    assert "never added" in live_audit(live(STORE.replace("[[n for", "[[n + 1000 for"))).failure


def test_a_live_index_from_the_command_line(capsys):
    Path("store.py").write_text(STORE + "KNNCHECK = {'profile': 'index', 'filters': True, 'ids': 'text'}")
    assert main(["audit", "store.py", *DATA, "-k", "5"]) == 0
    assert "PASS returned rows: 24 right" in capsys.readouterr().out


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(2, 12))]
)
def test_filtered_answers_on_tied_data_against_a_listing(seed):
    random, within, k = np.random.default_rng(seed), seed % 2, 1 + seed % 4
    x, groups, alive = random.integers(0, 3, (24, 2)), random.integers(0, 5, 24) % 4, random.random(24) > 0.2
    z, asking = (x, groups) if within else (random.integers(0, 3, (24, 2)), random.integers(0, 5, 24))
    answers, wrong = np.full((24, k), -1), []
    for query in range(24):
        gaps, seen = np.abs(x - z[query]).sum(axis=1), alive & (groups == asking[query])
        seen &= not within or ((np.arange(24) != query) & alive[query])
        rows = sorted(random.permutation(np.flatnonzero(seen)), key=gaps.__getitem__)[:k]
        answers[query, : len(rows)] = rows
        if query % 2:
            answers[query, random.integers(k)] = random.integers(-1, 24)
        given = answers[query][answers[query] >= 0]
        if not (
            seen[given].all() and len(set(given)) == len(given) and sorted(gaps[given]) == list(gaps[rows])
        ):
            wrong.append(query)
    options = {"metric": "manhattan", "match": (groups, asking), "where": alive}
    assert audit(x, None if within else z, answers, **options).neighbours.wrong.tolist() == wrong


def saved_as_decimals(places):
    rows = [
        (f"d{at}", TENANTS[at], DELETED[at], cell(X[at].astype(float).round(places))) for at in range(300)
    ]
    write("x.csv", ["id", "tenant", "deleted", "v"], rows)


@pytest.mark.parametrize("column", ["distance", "score"])
def test_a_float32_store_passes_however_its_vectors_are_spelt(column):
    saved_as_decimals(10)
    lines, columns = searched(), ("qid", "id", "rank", column)
    result = audited(lines, columns)
    assert (result.outcome, result.assumed["precision"]) == ("pass", "the answers")
    lines[-1][3] *= 1.0001
    assert audited(lines, columns).distances.wrong.tolist() == [123]


def test_vectors_that_lost_digits_in_the_export_are_told_so():
    saved_as_decimals(4)
    assert "x.csv:v was saved with 4 decimals" in text(audited(searched()))


def test_distances_that_show_doubles_leave_no_excuse_of_float32():
    x, z = np.array([[1.1 + 1e-9], [1.1 + 2e-9], [7.123456789012]]), np.arange(8.0)[:, None] / 7
    lines = [(q, int(q == 0), abs(x[int(q == 0), 0] - z[q, 0])) for q in range(8)]
    write("a.csv", ["query", "row", "distance"], lines)
    result = audit(x, z, "a.csv")
    assert (result.declaration.precision, result.neighbours.wrong.tolist()) == ("float64", [0])


@pytest.mark.parametrize(("gap", "outcome"), [(1e-9, "pass"), (1e-5, "fail")])
def test_ids_alone_get_the_rounding_of_float32_but_not_that_of_its_matrix_product(gap, outcome):
    x = np.e + np.array([0.05, -0.05 - gap, *np.arange(1, 9) / 3])[:, None]
    assert audit(x, [[np.e]], [[1]], ids=np.arange(10), precision="float32").passed
    assert audit(x, [[np.e]], [[1]], ids=np.arange(10)).outcome == outcome


@pytest.mark.parametrize(("asked", "outcome"), [(24, "fail"), (2, "pass")])
def test_large_tenants_do_not_hide_that_a_small_one_finds_nothing(asked, outcome):
    groups, asking = np.arange(300) < 3, np.arange(290) < asked
    answers = np.where(asking, -1, np.arange(290) + 3)[:, None].repeat(4, axis=1)
    distances = np.linalg.norm(X[3:] - X[3:293, None], axis=2)
    answers[~asking] = 3 + np.argsort(distances)[~asking, :4]
    result = audit(X, X[3:293], answers, match=(groups, asking), min_recall=0.9)
    assert (result.recall, result.outcome) == (pytest.approx(1 - asked / 290), outcome)
    assert ("below half of 0.9 at filter size 3)" in text(result)) == (outcome == "fail")


def test_an_index_with_the_least_recall_is_not_failed_by_chance_in_a_band():
    """At worst, each query finds all or nothing."""
    for count, least in product((1, 3, 20, 400), (0, 0.5, 0.9, 0.99, 1)):
        failing = [n for n in range(count + 1) if FilterBand(1, 1, count, n / count, 0).falls_short_of(least)]
        assert sum(math.comb(count, n) * least**n * (1 - least) ** (count - n) for n in failing) <= 1e-6
        assert count < 20 or bool(failing) == bool(least)


def stale(lines):
    names = [line[1] for line in lines]
    common = max(sorted(names), key=names.count)
    return [[*line[:3], line[3] + 0.01 * (line[1] == common)] for line in lines]


@pytest.mark.parametrize(
    ("spoil", "causes"),
    [
        (lambda lines: [[q, f"d{(int(d[1:]) + 1) % 300}", *rest] for q, d, *rest in lines], ["ids-shifted"]),
        (lambda lines: [[q, d, 9 - rank, at] for q, d, rank, at in lines], ["farthest-first"]),
        (lambda lines: [[*line[:3], round(6371 * line[3], 2)] for line in lines], ["distances-scaled"]),
        (stale, ["stale-vector"]),
        (lambda lines: [[*line[:3], line[3] + 0.01 * (line[0] == 105)] for line in lines], []),
        (lambda lines: [[*line[:3], 1.0] for line in lines], []),
    ],
)
def test_a_pattern_in_the_lists_is_named_and_not_offered_the_excuse_of_loss(spoil, causes):
    result = audited(lines := spoil(searched()), min_recall=0.9)
    assert (result.outcome, codes(result)) == ("fail", causes)
    assert "--distance-error" not in text(result) or lines[0][3] == 1


def test_nested_payloads_and_lists_of_hits_are_read_as_they_are():
    def save(name, records):
        Path(name).write_text("".join(json.dumps(each) + "\n" for each in records))

    def name(row):
        return str(uuid.UUID(int=0xABC000 + row)).upper()

    payloads = [
        {"id": 1, "tenant": t, "deleted": bool(d), "tags": ["a"]}
        for t, d in zip(TENANTS, DELETED, strict=True)
    ]
    save("x.jsonl", [{"id": name(at), "v": X[at].tolist(), "payload": payloads[at]} for at in range(300)])
    hits = {100 + query: [] for query in range(24)}
    for query, row, _, distance in searched():
        hits[query].append({"id": name(int(row[1:])), "distance": distance, "payload": {"id": 1}})
    hits[105].reverse()
    for where in ("not deleted", "not payload.deleted and 'a' in payload.tags"):
        save("a.jsonl", [{"qid": query, "result": {"points": found}} for query, found in hits.items()])
        result = audit("x.jsonl", "z.csv:v", "a.jsonl", **KEYS | {"where": where})
        assert (result.recall, result.distances.outcome, result.order.wrong.tolist()) == (1, "pass", [105])
    hits[103][1]["id"] = "other"
    save("a.jsonl", [{"qid": query, "hits": found} for query, found in hits.items()])
    with pytest.raises(KnncheckError, match=r"\(line 4\): no row has the id 'other'"):
        audit("x.jsonl", "z.csv:v", "a.jsonl", **KEYS)
    save("a.json", [{"qid": {"0": 100}, "id": {"0": "d0"}}])
    with pytest.raises(KnncheckError, match="orient"):
        audit("x.jsonl", "z.csv:v", "a.json", **KEYS)


def test_a_list_that_may_hold_distances_is_not_passed_over():
    lists = {100 + query: [line for line in searched() if line[0] == 100 + query] for query in range(24)}
    records = [
        {"qid": q, "id": [e[1] for e in each], "dists": [e[3] for e in each]} for q, each in lists.items()
    ]
    Path("a.json").write_text(json.dumps(records))
    with pytest.raises(KnncheckError, match="'dists' may hold the distances"):
        audit("x.csv:v", "z.csv:v", "a.json", **KEYS)
    assert audit("x.csv:v", "z.csv:v", "a.json:distance=dists", **KEYS).distances.outcome == "pass"
