"""Tables, in the ways that people save them."""

import gzip
import json
import random
import re
import shlex
import signal
import threading
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from knn_conformance.bulk.files import text_tables
from knn_conformance.bulk.files.database import connected
from knn_conformance.bulk.files.reading import read
from knn_conformance.bulk.files.source import Request
from knn_conformance.errors import KnncheckError

pd, pa, pq = map(pytest.importorskip, ("pandas", "pyarrow", "pyarrow.parquet"))

POINTS = np.array([[1.5, 2.25, -3], [1234.5, 0.125, 7], [0.5, 12.75, 3.5], [4, 5.5, 6.5], [2, 3, 1]])
FRAME = pd.DataFrame(POINTS, columns=list("abc"))


@pytest.fixture
def table(tmp_path):
    def save(text, part=""):
        path = tmp_path / "t.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return f"{path}{part}"

    return save


def save_parquet(path, columns):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=2)


def refusal(*arguments, **options):
    with pytest.raises(KnncheckError) as caught:
        read(*arguments, **options)
    return str(caught.value)


def fixes(spelling, role="train"):
    """What each argument that the refusal offers reads."""
    offered = re.findall(r"(?:write|or|with) ('[^']*'|/\S+)", refusal(spelling, role).partition("hint:")[2])
    return [read(shlex.split(argument)[0], role).values.tolist() for argument in offered]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"v": [[1, 2], [3, 4], [5], [6, 7, 8]]}, "row 2, column 'v': the list is not 2 values long"),
        ({"v": [[1, 2], None]}, "row 1, column 'v': the value is missing"),
        ({"v": [[1, 2], [3, None]]}, "row 1, column 'v': a value of the list is missing"),
        ({"a": [1, 2], "name": ["p", "q"]}, "column 'name' holds text"),
        ({"a": [1, 2], "id": [7, 8]}, "column 'id' may not be data"),
        ({"u": [[1]], "v": [[2]]}, "which is the train"),
    ],
)
def test_bad_parquet_is_named(tmp_path, columns, message):
    save_parquet(tmp_path / "a.parquet", columns)
    assert message in refusal(tmp_path / "a.parquet", "train")


def test_parquet_decimals_and_words(tmp_path):
    save_parquet(tmp_path / "a.parquet", {"a": [Decimal("0.3"), Decimal("1.1")], "kind": ["cat", "dog"]})
    assert read(f"{tmp_path}/a.parquet:-kind", "train").values.tolist() == [[0.3], [1.1]]
    assert read(f"{tmp_path}/a.parquet:kind", "labels", 2, text=True).values.tolist() == ["cat", "dog"]


def test_decimals_parse_to_the_nearest_double(table, tmp_path):
    chance = random.Random(1)
    words = ["2.2250738585072011e-308", "4.9e-324", "9007199254740993", "1.7976931348623158e308"]
    for _ in range(500):
        low = chance.uniform(1, 2) * 2.0 ** chance.randint(-40, 40)
        middle = (Fraction(low) + Fraction(np.nextafter(low, np.inf))) / 2
        words += [f"{int(middle * 10**100) + nudge}e-100" for nudge in (-1, 0, 1)]
    nearest = [float(Fraction(word)) for word in words]
    assert read(table("\n".join(words)), "train").values[:, 0].tolist() == nearest
    assert read(table(f'v\n"[{",".join(words)}]"'), "train").values[0].tolist() == nearest
    (tmp_path / "a.jsonl").write_text(f"[{','.join(words)}]")
    assert read(tmp_path / "a.jsonl", "train").values[0].tolist() == nearest


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2,-3\n4,0.25,6",
        "\ufeffa,b,c\r\n1.5,2,-3\r\n\r\n4,0.25,6\r\n,,\r\n",
        "a,b,c\r1.5,2,-3\r4,0.25,6\r",
        'My export,,\n,,\n"a, mm","b","c"\n"1.5", "2", "-3"\n4 , 0.25 , 6\n',
        "sep=;\na;b;c\n1,5;2;-3\n4;0,25;6\n",
        "1,5\t2\t-3\n4\t0,25\t6\n",
        "1.5,2,-3,\n4,0.25,6,\n",
        "  1.5   2  -3\n  4  0.25   6\n",
        ",a,b,c\n7,1.5,2,-3\n3,4,0.25,6\n",
        ",0,1,2\n0,1.5,2,-3\n1,4,0.25,6\n",
        ",Unnamed: 0,a,b,c\n0,0,1.5,2,-3\n1,1,4,0.25,6\n",
        '"","V1","V2","V3"\n"p",1.5,2,-3\n"q",4,0.25,6\n',
        "0,1,2\n1.5,2.0,-3.0\n4.0,0.25,6.0\n",
        '"a" "b" "c"\n"p" 1.5 2 -3\n"q" 4 0.25 6\n',
        "a,b,c,,\r\n1.5,2,-3,,\n4,0.25,6,,\r\n,,,,\n\x1a",
        '"a","b","c"\n"1,5","2","-3"\n"4","0,25","6"\n',
        'a,"b\n(mm)",c;d\n1.5,2,-3\n# checked\n4,0.25,6\n',
        'id,emb\n1,"[1.5, 2, -3]"\n2,"[4, 0.25, 6]"\n',
        'id,emb\n1,"[ 1.5  2.\n -3. ]"\n2,[4.   0.25 6.  ]\n',
        "[1.5, 2, -3]\n[4, 0.25, 6]\n",
        "Na,K,Ca\n1.5,2,-3\n4,0.25,6\n",
        'emb\n"{1.5,2,-3}"\n"{4,0.25,6}"\n',
        "a\tb\tc\r\n1,5\t2\t-3\r\n4\t0,25\t6\r\n".encode("utf-16"),
        "\ufeffa\tb\tc\n1.5\t2\t-3\n4\t0.25\t6\n".encode("utf-16-be"),
        "Größe;Maß;€\n1,5;2;-3\n4;0,25;6\n".encode("cp1252"),
    ],
)
def test_tables_as_people_save_them(table, text):
    assert read(table(text), "train").values.tolist() == [[1.5, 2, -3], [4, 0.25, 6]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n\n3\n", "row 1 (line 4): 1 values, but the table has 2 columns"),
        ("1,2\n3,4,5\n", "row 1 (line 2): 3 values"),
        ("1,2\n,\n3,4\n", "row 1 (line 2): every value is missing"),
        ("1,\n3,4\n", "row 0 (line 1), column '1': the value is missing"),
        ("1,x\n3,4\n", "1,x may be a header or the first row"),
        ("NA,NA\n3,4\n", "'NA' is not a number"),
        ("1.5x\n3\n", "'1.5x' is not a number"),
        ("1,2\n" * 70000 + "1,oops\n" + "1,2\n" * 9, "row 70000 (line 70001)"),
        ('1,"2\n3,4\n', "line 1: a quotation mark is not closed"),
        ("a,b\n1,5,2,5\n", "row 0 (line 2): 4 values, but the table has 2"),
        ("1,234\t5\n6\t7,500\n", "'1,234' has a decimal or a thousands mark"),
        ("1.234;5\n6;7\n", "'1.234' has a decimal or"),
        ("1,5;2\n3;1.000\n", "both points and commas"),
        ("0,1,2\n3,4,5\n", "may be a header"),
        ("id,a,b\n0,1,2\n", "t.csv:-id"),
        ("a,b,label\n0,1,2\n", "t.csv:-label"),
        ("".join(f"{row},0.5,1.5\n" for row in range(6)), "it counts the rows"),
        ("a,b\n", "no rows of numbers"),
        ("1,2\n".encode("utf-16-le"), "is not text"),
        ("x,y\n,\n0,0\n1,0\n", "row 0 (line 2): every value is missing"),
        (",\n0,0\n1,0\n", "row 0 (line 1): every value is missing"),
        ("x,y\nnone yet,unknown\n0,0\n1,0\n5,5\n", "row 0 (line 2), column 'x': 'none yet' is not a number"),
        ('"Title"\n"1","2"\n"5","3"\n', "2 values, but the table has 1"),
        ("25%,50%\n1,2\n5,3\n", "t.csv:+header"),
        ("who,x\np,1\nq,2\nTotal,3\n", "line 4: the last line may be totals"),
        ('x,y,seen\n1,2,"(3, 4)"\n', "holds x, y, seen: which is the train?"),
        ("x,y\n#N/A,2\n3,4\n5,1\n", "'#N/A' is not a number"),
        ("x,y\n1,2\n# 3,4\n5,1\n", "row 1 (line 3): it starts like a comment"),
        ("x\n1\n\n2\n5\n", "line 3: a blank line in a lone column"),
        ("x,y\n1,2\n2020_01,4\n5,5\n", "'2020_01' is not a number"),
        ("x,y\n1,2\n+-3,4\n5,5\n", "'+-3' is not a number"),
        ('x,y\n"1,234",2\n3,4\n', "'1,234' has a decimal or a thousands mark"),
        ('v\n"[1 2 ... 9]"\n', "'...' is not a number"),
        ('v\n"[1,2]"\n"[3]"\n', "row 1 (line 3), column 'v': the list is not 2 values long"),
        ('a,note\n1,"x\ny"\nz,w\n2,w\n3,w\n', "row 0 (line 2), column 'note'"),
        ("", "is empty"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_doubtful_tables_are_refused_with_the_cause(table, text, message):
    assert message in refusal(table(text), "train")


def test_columns_can_be_chosen(table):
    text = "id,a,b,kind\n5,1,2,cat\n6,3,4,dog\n"
    assert read(table(text, ":b,a"), "train").values.tolist() == [[2, 1], [4, 3]]
    assert read(table(text, ":-id,-kind"), "train").values.tolist() == [[1, 2], [3, 4]]
    assert read(table(text, ":kind"), "labels", 2, text=True).values.tolist() == ["cat", "dog"]
    assert read(table("id,a\n5,1\n", ":all"), "train").values.tolist() == [[5, 1]]


def test_the_expected_row_count_settles_a_doubtful_header(table):
    assert read(table("0,1\n2,3\n"), "answers", 2).values.tolist() == [[0, 1], [2, 3]]
    assert read(table("0,1\n2,3\n"), "answers", 1).values.tolist() == [[2, 3]]
    headed = [f"{top}cat\nbig dog\n" for top in ("", "label\n", "0\n", 'My pets\n""\nkind\n')]
    for text in (*headed, ",0\n0,cat\n1,big dog\n"):
        assert read(table(text), "labels", 2, text=True).values.tolist() == ["cat", "big dog"]


@pytest.mark.parametrize("text", ["kind\n0\n1\n", "label\ncat\ndog\n", "cat\ndog\ncat\ndog\n"])
def test_a_header_does_not_make_up_for_a_wrong_number_of_labels(table, text):
    assert "but there are 3 training rows" in refusal(table(text), "labels", 3, text=True)


def test_the_header_that_savetxt_writes_names_the_columns(tmp_path):
    path = tmp_path / "saved.csv"
    np.savetxt(path, POINTS, delimiter=",", header="a,b,c")
    assert read(path, "train").values.tolist() == POINTS.tolist()
    for part in ("c,a", "2,0"):
        assert read(f"{path}:{part}", "train").values.tolist() == POINTS[:, [2, 0]].tolist()
    np.savetxt(path, POINTS, delimiter=",", header="id,b,c")
    with pytest.raises(KnncheckError, match="may not be data"):
        read(path, "train")


@pytest.mark.parametrize(
    ("delimiter", "comment"), [(",", "by me, id, 2024"), (",", "id,b"), (" ", "the id column")]
)
def test_other_comments_are_no_header(tmp_path, delimiter, comment):
    np.savetxt(tmp_path / "saved.csv", POINTS, delimiter=delimiter, header=comment)
    source = read(tmp_path / "saved.csv", "train")
    assert (source.columns, source.values.tolist()) == ((), POINTS.tolist())


@pytest.mark.parametrize(
    ("top", "below"),
    [
        ([400, 500, 600], [[0.1, 0.2, 0.3], [0.2, 0.2, 0.3]]),
        ([400.5, 402.25], [[0.1, 0.2], [0.2, 0.2]]),
        ([400, 500, 600], [[9000, 120, 3000], [7000, 7100, 80]]),
        ([2019, 2021], [[5000, 120], [7000, 7100]]),
        ([0, 1], [[3, 9], [7, 4]]),
        ([0], [[3], [7]]),
        ([1, 2, 3], [[3, 0, 8], [7, 7, 1]]),
    ],
)
def test_a_first_line_that_may_be_names_has_two_fixes(table, top, below):
    text = "".join(",".join(map(str, row)) + "\n" for row in [top, *below])
    assert fixes(table(text)) == [below, [top, *below]]


def test_a_lone_word_over_few_classes_may_be_a_header(table):
    text = "kind\n" + "cat\ndog\n" * 10
    assert "kind may be a header" in refusal(table(text), "labels", 21, text=True)
    assert read(table(text, ":+no-header"), "labels", 21, text=True).values[0] == "kind"
    assert read(table(text), "labels", 20, text=True).values[0] == "cat"


def test_a_fix_keeps_the_columns_that_were_chosen(table):
    text = "country,2019,2020\nA,0.2,0.3\nB,0.2,0.4\n"
    assert fixes(table(text, ":1,2")) == [[[0.2, 0.3], [0.2, 0.4]], [[2019, 2020], [0.2, 0.3], [0.2, 0.4]]]
    assert read(table(text, ":-country"), "train").values.tolist() == [[0.2, 0.3], [0.2, 0.4]]
    assert fixes(table('x,"kind, as seen",n\n1,cat,5\n2,dog,6\n', ":-n")) == [[[1], [2]]]


@pytest.mark.parametrize(
    "numbers",
    [[1, 2, 3], [892, 893, 894], [3, 0, 7, 1, 6, 2, 5, 4], [row * row for row in range(20)]],
    ids=["from one", "from anywhere", "shuffled", "filtered"],
)
def test_a_column_that_counts_the_rows_is_in_doubt_whatever_its_name(table, numbers):
    text = "a,who,kind\n" + "".join(f"0.5,{number},cat\n" for number in numbers)
    assert fixes(table(text, ":-kind")) == [[[0.5]] * len(numbers), [[0.5, number] for number in numbers]]


def test_a_column_that_counts_the_queries_is_in_doubt(table):
    rows = "0,5,6\n1,7,5\n2,9,8\n"
    assert fixes(table(f"q,n1,n2\n{rows}"), "answers")[0] == [[5, 6], [7, 5], [9, 8]]
    assert read(table(f"n1,n2,n3\n{rows}"), "answers").values.shape == (3, 3)


def test_whole_numbers_that_count_nothing_are_coordinates(table):
    values = np.random.default_rng(0).integers(0, [2, 100, 10**6], (200, 3))
    assert read(
        table(pd.DataFrame(values, columns=list("abc")).to_csv(index=False)), "train"
    ).values.shape == (200, 3)


@pytest.mark.parametrize("part", ["", ":all", ":-c"])
@pytest.mark.parametrize("name", ["customer", None])
def test_a_pandas_index_is_never_a_coordinate(tmp_path, name, part):
    FRAME.set_axis(pd.Index([10, 20, 900, 5, 7], name=name)).to_parquet(tmp_path / "a.parquet")
    expected = POINTS[:, :2] if part == ":-c" else POINTS
    assert read(f"{tmp_path}/a.parquet{part}", "train").values.tolist() == expected.tolist()


SAVERS = {
    "a.csv.gz": FRAME.to_csv,
    "spaced.txt": lambda path: FRAME.to_csv(path, sep=" "),
    "a.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "a.JSONL.GZ": lambda path: FRAME.to_json(path, orient="records", lines=True, compression="gzip"),
    "utf16.ndjson": lambda path: path.write_text("\r\n".join(map(str, POINTS.tolist())), "utf-16"),
    "a.json": lambda path: path.write_text(json.dumps(POINTS.tolist())),
    "lists.jsonl": lambda path: path.write_text(
        "".join(json.dumps({"text": "t", "v": row}) + "\n" for row in POINTS.tolist())
    ),
    "tensor.parquet": lambda path: save_parquet(
        path, {"v": pa.FixedShapeTensorArray.from_numpy_ndarray(POINTS)}
    ),
    "half.parquet": lambda path: save_parquet(path, {"v": list(POINTS.astype("f4")), "id": range(5)}),
}


@pytest.mark.parametrize("name", SAVERS)
def test_other_kinds_of_table(tmp_path, name):
    SAVERS[name](tmp_path / name)
    assert read(tmp_path / name, "train").values.tolist() == POINTS.tolist()


def test_a_cut_gzip_file_is_refused(tmp_path):
    for name, text in (("a.csv.gz", "1.5,2\n"), ("a.jsonl.gz", "[1.5,2]\n")):
        (tmp_path / name).write_bytes(gzip.compress(text.encode() * 1000, 0)[: 15 + 500 * len(text)])
        assert "truncated" in refusal(tmp_path / name, "train")


def test_a_late_decimal_in_json_is_not_rounded(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\n' * 50000 + '{"a": 0.25}\n')
    assert read(tmp_path / "a.jsonl", "train").values[-1, 0] == 0.25


def test_a_folder_of_parts_is_one_table(tmp_path):
    folder = tmp_path / "rows"
    save_parquet(folder / "part.0.parquet", {"a": [1, 7], "b": [2, 2]})
    save_parquet(folder / "part.2.parquet", {"b": [3], "a": [0.25]})
    (folder / "_SUCCESS").touch()
    assert read(folder, "train").values.tolist() == [[1, 2], [7, 2], [0.25, 3]]
    assert read(f"{folder}:b", "targets", 3).values.tolist() == [2, 2, 3]
    save_parquet(folder / "part.10.parquet", {"a": [9], "b": [9]})
    assert "the rows have two orders" in refusal(folder, "train")


def test_the_folders_of_a_partitioned_table_give_a_column(tmp_path):
    FRAME.assign(kind=list("ppqqq")).to_parquet(tmp_path / "rows", partition_cols=["kind"])
    assert read(f"{tmp_path}/rows:-kind", "train").values.tolist() == POINTS.tolist()
    assert read(f"{tmp_path}/rows:kind", "labels", 5, text=True).values.tolist() == list("ppqqq")


@pytest.mark.parametrize("stem", ["a*", "a[1]", "a?", 'it\'s "a"', "a=1/b", "~", "s3:"])
def test_names_are_only_text(tmp_path, monkeypatch, stem):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a=1").mkdir()
    frame = FRAME.rename(columns={"a": "x'); DROP TABLE parsed; --", "b": 'y"*'})
    writers = {"csv": "to_csv", "parquet": "to_parquet", "json": "to_json"}
    for suffix, writer in writers.items():
        for name, content in (("a1", frame + 1), (stem, frame)):
            with (tmp_path / f"{name}.{suffix}").open("wb") as file:
                getattr(content, writer)(file, **({"orient": "records"} if suffix == "json" else {}))
        source = read(f"{stem}.{suffix}", "train")
        assert (source.columns, source.values.tolist()) == (tuple(frame.columns), POINTS.tolist())


def test_an_interrupted_query_ends_as_an_interruption(tmp_path):
    timer = threading.Timer(0.2, signal.raise_signal, [signal.SIGINT])
    try:
        with (
            pytest.raises(KeyboardInterrupt),
            connected(Request(tmp_path, None, "train"), "a table") as database,
        ):
            timer.start()
            for _ in range(1000):
                database.execute("SELECT sum(hash(range)) FROM range(20000000)").fetchall()
    finally:
        timer.cancel()


def test_the_database_fetches_no_extension(tmp_path):
    with connected(Request(tmp_path, None, "train"), "a table") as database:
        for setting in ("autoinstall_known_extensions", "autoload_known_extensions"):
            assert database.execute("SELECT current_setting(?)", [setting]).fetchall() == [(False,)]


def test_cells_keep_their_places_whatever_they_hold(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text('note,x,label,y\n"one, ""two""\nthree",1.5,"a,b",7\n,2.5,c,9\n')
    assert read(f"{path}:y,x", "train").values.tolist() == [[7, 1.5], [9, 2.5]]
    assert read(f"{path}:label", "labels", 2, text=True).values.tolist() == ["a,b", "c"]


@pytest.mark.parametrize("last", ["1\0002,3", '"1\0002",3'])
def test_a_late_nul_parts_no_cells(tmp_path, last):
    path = tmp_path / "a.csv"
    path.write_text("x,y\n" + "1.5,2.5\n" * 300 + last + "\n")
    with pytest.raises(KnncheckError, match=r"row 300 \(line 302\): it is not text"):
        read(path, "train")


@pytest.mark.parametrize("width", [3, 40])
@pytest.mark.parametrize(
    "odd",
    [
        '"1",2',
        '1,"2\n"',
        '"1"",2',
        '1,2"',
        "",
        "# a note",
        "# a,note",
        ",",
        "1,2,3",
        "1",
        " 1 ,2",
        "1,\0",
        "Total,2",
    ],
)
def test_lines_that_are_copied_in_blocks_are_read_as_single_ones(table, monkeypatch, odd, width):
    def outcome(block_lines, at):
        monkeypatch.setattr(text_tables, "BLOCK_LINES", block_lines)
        more = ",0.5" * (width - 2)
        lines = [f'"{row}.5",{row % 7}{more}\n' for row in range(80)]
        lines[at] = odd + more * ("," in odd.rstrip(",")) + "\n"
        try:
            source = read(table("".join(lines)), "train")
        except KnncheckError as error:
            return str(error)
        return source.values.tolist(), source.lines.tolist()

    at = 79 if odd.startswith("Total") else 71
    assert outcome(8, at) == outcome(1000, at)
