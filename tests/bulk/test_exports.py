"""Ids, filters and long tables of answers, as vector stores export them."""

import json
import re
import shlex
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from knn_conformance.bulk import truth
from knn_conformance.bulk.dataset import load
from knn_conformance.bulk.row_keys import RowKeys
from knn_conformance.bulk.stored_answers import read_answers, read_per_query, read_per_row
from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError

pd, pa, pq = map(pytest.importorskip, ("pandas", "pyarrow", "pyarrow.parquet"))

BIG = 2**53 + 1
DOCS = {
    "id": [BIG, BIG + 1, 7, 8, 9, 10],
    "tenant": ["a", "a", "b", "b", None, "a"],
    "deleted": [False, True, False, False, False, None],
    "embedding": [[0.5, 0], None, [2, 0], [3, 0], [0, 0], [0, 0]],
}
ASKED = {"id": ["007", "7", "x", "y"], "tenant": ["a", "b", "c", None], "embedding": [[0.0, 0]] * 4}
KEYS = {"ids": "id", "query_ids": "id", "match": "tenant", "where": "deleted = false"}
FORMATS = ["csv", "parquet", "jsonl"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, columns):
    """CSV is written as PostgreSQL writes it."""

    def cell(value):
        if isinstance(value, list):
            return '"' + str(value).replace(" ", "") + '"'
        return "" if value is None else str(value)[0].lower() if isinstance(value, bool) else str(value)

    rows = list(zip(*columns.values(), strict=True))
    if name.endswith(".parquet"):
        pq.write_table(pa.table(columns), name)
    elif name.endswith(".jsonl"):
        write(name, "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows))
    else:
        write(name, "".join(",".join(map(cell, row)) + "\n" for row in (columns, *rows)))
    return name


def write(name, text):
    Path(name).write_text(text, encoding="utf-8")
    return name


@cache
def store(**keys):
    return load(save("docs.csv", DOCS), save("asked.csv", ASKED), keys=RowKeys(**KEYS | keys))


def plain(**keys):
    return load(np.arange(6.0)[:, None], np.zeros((3, 1)), keys=RowKeys(**keys))


def refusal(function, *arguments, **options):
    with pytest.raises(KnncheckError) as caught:
        function(*arguments, **options)
    return str(caught.value)


@pytest.mark.parametrize(("rows", "queries"), [("csv", "jsonl"), ("parquet", "csv"), ("jsonl", "parquet")])
def test_ids_stay_exact_and_null_meets_nothing(rows, queries):
    found = truth(save(f"d.{rows}", DOCS), save(f"q.{queries}", ASKED), 2, **KEYS)
    assert found.ids.tolist() == [[BIG, -1], [7, 8], [-1, -1], [-1, -1]]
    assert found.indices[:2].tolist() == [[0, -1], [2, 3]]
    assert found.query_ids.tolist() == ASKED["id"]


def test_frames_arrays_and_side_tables_give_the_same():
    wanted, vectors = [[BIG, -1], [7, 8], [-1, -1], [-1, -1]], [v or [np.nan] * 2 for v in DOCS["embedding"]]
    assert truth(pd.DataFrame(DOCS).set_index("id"), pa.table(ASKED), 2, **KEYS).ids.tolist() == wanted
    alive, match = [each is False for each in DOCS["deleted"]], (DOCS["tenant"], ASKED["tenant"])
    assert (
        truth(vectors, ASKED["embedding"], 2, ids=DOCS["id"], match=match, where=alive).ids.tolist() == wanted
    )
    tables = {"train_columns": save("d.csv", DOCS), "query_columns": save("q.jsonl", ASKED)}
    assert truth(vectors, ASKED["embedding"], 2, **KEYS, **tables).ids.tolist() == wanted
    assert "with --train-columns FILE" in refusal(truth, vectors, None, 2, ids="id")


def test_a_row_that_does_not_exist_asks_nothing_in_a_self_search():
    found = truth(save("d.csv", DOCS), None, 1, ids="id", where="NOT deleted")
    assert found.ids.ravel().tolist() == [9, -1, 8, 7, BIG, -1]


def test_text_that_looks_like_a_uuid_or_a_time_stays_as_written():
    for ids in (
        ["A123E456-E89B-12D3-A456-42661417400" + c for c in "AB"],
        ["2020-01-01T00:00:00Z", "2020-01-02T00:00:00Z"],
    ):
        assert truth(save("d.jsonl", {"id": ids, "v": [[0], [1]]}), None, 1, ids="id").row_ids.tolist() == ids


@pytest.mark.parametrize(
    ("condition", "kept"),
    [
        ("price > 9.5", [1, 2]),
        ("price IS NULL OR gone", [0, 3]),
        ("NOT (price > 9.5)", [0]),
        ("code = '007'", [0]),
        ("\"it's; DROP\" IN ('x'' OR 1=1', 'b') -- note", [0, 1]),
        ("seen >= TIMESTAMPTZ '2020-01-01 11:00:00+00'", [1]),
        ("never IS NULL AND Code LIKE '%7'", [0, 1]),
    ],
)
def test_conditions(condition, kept):
    text = """price,gone,code,it's; DROP,seen,never,vector
9,t,007,x' OR 1=1,2020-01-01 12:00:00+02,,[0]
10,f,7,b,2020-01-01 12:00:00+00,,[1]
100,f,8,c,\\N,,[2]
,f,9,d,,,[3]
"""
    dataset = load(write("d.csv", text), None, keys=RowKeys(where=condition))
    assert np.flatnonzero(dataset.filter.exists).tolist() == kept


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("true; COPY (SELECT 1) TO 'made.csv'", "write one SQL condition"),
        ("id IN (SELECT id FROM 'asked.csv')", "more than a condition"),
        ("true UNION SELECT 1", "more than a condition"),
        ("#1 > 0", "more than a condition"),
        ("true LIMIT 1", "more than a condition"),
        ("deleted = = 1", "syntax error"),
        ("delted = false", "did you mean 'deleted'"),
        ("id < 0", "no row of docs.csv meets"),
        ("tenant > 3", "fails on docs.csv"),
        ("true", "row 1 (line 3), column 'embedding': the value is missing"),
    ],
)
def test_bad_conditions(condition, message):
    assert message in refusal(store, where=condition)
    assert not Path("made.csv").exists()


@pytest.mark.parametrize(
    ("cell", "message"), [("n/a", "(line 4), column 'price' holds 'n/a'"), ('"1,234"', "a thousands mark")]
)
def test_a_cell_that_a_condition_cannot_read_is_named(cell, message):
    name = write("d.csv", f"price,v\n1.5,[0]\n2,[1]\n{cell},[2]\n")
    assert message in refusal(truth, name, None, 1, where="price > 1")


def test_answers_in_frames_and_named_arrays():
    frame = pd.DataFrame({"Query ID": ["7", "007"], "id": [8, BIG]})
    assert read_answers(frame, store(), None).rows.ravel().tolist() == [0, 3, -1, -1]
    np.savez(
        "a.npz", ids=[[-1], [-1], [8], [BIG]], distances=[[0], [0], [3], [1]], query_ids=ASKED["id"][::-1]
    )
    answers = read_answers("a.npz", store(), None)
    assert (answers.rows.ravel().tolist(), answers.distances.ravel().tolist()) == (
        [0, 3, -1, -1],
        [1, 3, 0, 0],
    )
    assert read_answers(pd.DataFrame([[0, 1], [1, 2], [2, 3]]), plain(), 1).rows.tolist() == [[0], [1], [2]]


def test_a_number_that_the_condition_tests_is_not_silently_a_coordinate():
    name = write("d.csv", "x,y,gone\n0.5,1,0\n,,1\n2,2.5,0\n")
    assert "'gone' may not be data: --where tests it" in refusal(truth, name, None, 1, where="gone = 0")
    assert truth(f"{name}:-gone", None, 1, where="gone = 0").indices.ravel().tolist() == [2, -1, 0]


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([5, 6, 5], "d.csv, row 2 (line 4): id 5 is also that of d.csv, row 0 (line 2)"),
        (["a", None, "b"], "d.csv, row 1 (line 3): its id is missing"),
    ],
)
def test_bad_ids(ids, message):
    assert message in refusal(truth, save("d.csv", {"id": ids, "v": [[0], [1], [2]]}), None, 1, ids="id")


def test_ids_that_a_double_may_have_rounded_are_refused():
    name = save("d.parquet", {"id": [1.0, 2.0**53], "v": [[0], [1]]})
    assert "may have rounded it" in refusal(truth, name, None, 1, ids="id")


def test_an_id_stands_for_the_version_that_exists():
    dataset = plain(ids=[4, 4, 5, 6, 7, 8], where=np.arange(6) > 0)
    assert read_answers([[4], [5], []], dataset, None).rows.tolist() == [[1], [2], [-1]]


def test_tenants_match_by_value_or_are_refused():
    def groups(rows, queries):
        return plain(match=(rows * 3, queries)).filter.sizes.tolist()

    assert groups([1, 2], ["1.0", "2", "3"]) == [3, 3, 0]
    assert groups(["t", "f"], [True, False, None]) == [3, 3, 0]
    assert "leading zeros" in refusal(groups, ["007", "12"], [7, 12, 12])
    assert "no query has a group that a row has" in refusal(groups, ["a", "b"], ["x", "y", "z"])
    assert "which no row has" in refusal(groups, ["a", "Zoe\u0308"], ["a", "Zoë", "a"])


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_long_table_in_any_order(suffix):
    lines = {"distance": [3.0, 0.5, 2, 1], "id": [8, BIG, 7, BIG + 1], "query_id": ["7", "007", "7", "007"]}
    answers = read_answers(save(f"a.{suffix}", lines), store(), None)
    assert answers.rows.tolist() == [[0, 1], [2, 3], [-1, -1], [-1, -1]]
    assert answers.distances[:2].tolist() == [[0.5, 1], [2, 3]]
    assert (answers.ranked, answers.measure) == (False, "distance")
    assert (
        answers.place(1, 0)
        == f"a.{suffix}, " + {"csv": "line 4", "jsonl": "line 3", "parquet": "row 2"}[suffix]
    )
    ranked = read_answers(save(f"a.{suffix}", lines | {"rank": [1, 2, 2, 1]}), store(), 1)
    assert (ranked.rows.ravel().tolist(), ranked.ranked) == ([1, 3, -1, -1], True)


@pytest.mark.parametrize(
    ("text", "part", "rows"),
    [
        ("query_id,id\n", "", [[-1]] * 4),
        ("query_id,doc_id,score\n7,8,0.1\n7,7,0.9\n", "", [[-1, -1], [2, 3]]),
        ("query_id,id\n7,8\n7,8.0\n007,-1\n", "", [[-1, -1], [3, 3]]),
        ("query_id,id,rank,distance\n7,8,1,2\n7,7,1,2\n", "", [[-1, -1], [2, 3]]),
        ("id,id,d\n7,8,1\n007,9,1\n", ":query=0,row=1,distance=d", [[4], [3]]),
        ('query_id,ids\n7,"{8,7}"\n007,{9}\nx,{}\n', "", [[4, -1], [3, 2], [-1, -1]]),
        ("query_id,n1,n2\n7,8,7\n007,9,\nx,,\ny,,\n", "", [[4, -1], [3, 2]]),
        (f"{BIG},9\n8,7\n7,8\n9,9\n", "", [[0, 4], [3, 2]]),
    ],
)
def test_other_shapes_of_answers(text, part, rows):
    assert read_answers(write("a.csv", text) + part, store(), None).rows.tolist()[: len(rows)] == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("query_id,id\n7,8\n7,11\n", "a.csv, row 1 (line 3): no row has the id 11"),
        (f"query_id,id\n7,{BIG - 1}\n", f"one has {BIG}"),
        ("query_id,id\n07,8\n", "a.csv, row 0 (line 2): no query has the id '07'"),
        ("query_id,id\n7,8\n7,\n", "a.csv, row 1 (line 3): its id is missing"),
        ("query_id,id\n7,8\n,8\n", "a.csv, row 1 (line 3): its query_id is missing"),
        ("query_id,id,rank\n7,8,1\n7,7,1\n", "(line 3): its query and rank repeat those of a.csv, row 0"),
        ("query_id,id,rank\n7,8,1.5\n", "(line 2): its rank is 1.5"),
        ("query_id,id,distance\n7,8,1\n7,7,\n", "(line 3), column 'distance': the value is missing"),
        ("query_id,id,_distance\n7,8,1\n", "write a.csv:distance=_distance or a.csv:score=_distance"),
        ("id,id\n7,8\n", "has two columns named 'id'"),
        ("id,other\n7,8\n", "which column names the query"),
        ("query_id,ids\n7,{8}\n7,{7}\n", "(line 3): query_id 7 is also that of a.csv, row 0"),
    ],
)
def test_bad_answers(text, message):
    assert message in refusal(read_answers, write("a.csv", text), store(), None)


@pytest.mark.parametrize("name", ["query", "query_id", "user", "asked_id"])
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_query_column_is_never_ignored(suffix, name):
    path = save(f"a.{suffix}", {name: [2, 0, 1], "neighbors": [[5, 4], [0, 1], [2, 3]]})
    if name != "query":
        assert "query=" in refusal(read_answers, f"{path}:neighbors", plain(), None)
        path = shlex.split(re.search(r"\S+:query=\S+", refusal(read_answers, path, plain(), None))[0])[0]
    assert read_answers(path, plain(), None).rows.tolist() == [[0, 1], [2, 3], [5, 4]]


def test_a_column_that_may_name_the_queries_is_the_users_to_explain():
    path = write("a.csv", "question,ms,neighbors\nwhy,0.5,[1]\nhow,1.5,[0]\nwho,0.25,[1]\n")
    assert "column 'question' may say which query" in refusal(read_answers, path, plain(), None)
    assert read_answers(f"{path}:-question", plain(), None).rows.tolist() == [[1], [0], [1]]


def test_text_ids_in_a_matrix_with_no_header():
    path, dataset = write("a.csv", "b,c\na,c\nb,a\n"), plain(ids=list("abcdef"))
    assert "+no-header" in refusal(read_answers, path, dataset, None)
    assert read_answers(f"{path}:+no-header", dataset, None).rows.tolist() == [[1, 2], [0, 2], [1, 0]]


def test_a_shuffled_index_or_first_column_is_not_ignored():
    frame = pd.DataFrame(np.arange(20).reshape(10, 2) % 7).sample(frac=1, random_state=0)
    frame.to_csv("a.csv")
    frame.to_csv("b.csv", header=False)
    frame.rename(columns=str).to_parquet("a.parquet")
    dataset = load(np.arange(10.0)[:, None], None)
    for name in ("a.csv", "b.csv", "a.parquet"):
        assert "which query each row answers" in refusal(read_answers, name, dataset, None)


@pytest.mark.parametrize("suffix", [*FORMATS, "tsv", "npz", "hdf5"])
def test_what_truth_writes_is_read_back_by_id(suffix):
    docs = DOCS | {"id": ["# a", "b", "007", "7", "é", "=1"]}
    words = ["--train", save("d.jsonl", docs), "--queries", save("q.csv", ASKED), "-k", "2"]
    flags = [word for key, value in KEYS.items() for word in (f"--{key.replace('_', '-')}", value)]
    assert main(["truth", *words, *flags, "--out", f"t.{suffix}"]) == 0
    docs, asked = ({name: column[::-1] for name, column in each.items()} for each in (docs, ASKED))
    dataset = load(save("d.jsonl", docs), save("q.csv", asked), keys=RowKeys(**KEYS))
    answers = read_answers(f"t.{suffix}", dataset, None)
    assert answers.rows.tolist() == [[-1, -1], [-1, -1], [3, 2], [5, -1]]
    assert answers.distances[2].tolist() == [2, 3]


def test_labels_and_predictions_are_joined_by_id():
    dataset = store()
    labels = save("l.csv", {"id": [9, 8, 7, BIG], "label": list("wxyz")})
    assert read_per_row(labels, "labels", dataset, text=True).values[[0, 2, 3, 4]].tolist() == list("zyxw")
    guesses = {"query_id": ["y", "x", "7", "007"], "guess": [4, 3, 2, 1]}
    assert read_per_query(save("p.csv", guesses), "predictions", dataset).values.tolist() == [1, 2, 3, 4]
    short = save("p.csv", {name: column[1:] for name, column in guesses.items()})
    assert "no line for the query with id 'y'" in refusal(read_per_query, short, "predictions", dataset)


@pytest.mark.parametrize(
    ("suffix", "spell"),
    [
        ("csv", str),
        ("jsonl", str),
        ("csv", lambda bits: f"\\x{int(bits, 2):02x}"),
        ("parquet", lambda bits: bytes([int(bits, 2)])),
    ],
)
def test_bits_in_a_cell(suffix, spell):
    rows = save(f"d.{suffix}", {"id": [1, 2, 3], "b": list(map(spell, ["00000111", "11110000", "10000000"]))})
    queries = save(f"q.{suffix}", {"b": [spell("11000000")]})
    found = truth(rows, queries, 3, metric="hamming", ids="id")
    assert (found.ids.tolist(), (8 * found.distances).tolist()) == ([[3, 2, 1]], [[1, 2, 5]])


def test_short_bit_strings_and_bad_ones():
    assert truth(write("d.csv", "b\n101\n110\n100\n"), None, 1, metric="jaccard").distances.max() == 0.5
    long = "01" * 8
    assert "(line 3), column 'b': 17 bits" in refusal(truth, write("d.csv", f"b\n{long}\n{long}1\n"), None, 1)
    assert "binary cells" in refusal(truth, save("d.parquet", {"b": [b"abcd", b"efgh"]}), None, 1)
