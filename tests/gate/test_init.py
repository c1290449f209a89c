import json
import re
import shutil
import tomllib
from itertools import product
from pathlib import Path

import psutil
import pytest

from knn_conformance.cli.main import main
from knn_conformance.spec.operations import OPERATIONS, PROFILES, operations_of
from knn_reference.metrics import DEFINITIONS

BOTH = "--metrics euclidean,manhattan --weights uniform,inverse"

HELPERS = (Path(__file__).parent / "imitations.py").read_text()


@pytest.fixture
def knncheck(empty, monkeypatch, capsys):
    """Runs a command in this process, beside the classes above, and returns what it printed."""
    monkeypatch.chdir(empty.folder)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # Starting threads is much of a child's time.
    empty.write("mylib.py", HELPERS)

    def command(line, *words, status=0):
        actual = main([*line.split(), *words])
        output = "".join(capsys.readouterr())
        assert actual == status, output
        assert "internal error" not in output
        return output

    return command


@pytest.fixture(scope="module")
def few_cases(tmp_path_factory):
    """The flag for a file that asks each operation under each metric and weighting, and loads quickly."""
    x = [[0, 0], [3, 3.5], [5, 0.25], [-4.5, 1], [1, -6.5], [-2, -2.75], [9, 4]]
    given = {"x": x, "z": [[1, 0.5], [-1, -3], [4, 4]], "k": 3, "average": "arithmetic"}
    given |= {"y": [1, 2, 4, 8, 16, 32, 64], "labels": [0, 1, 1, 0, 1, 0, 0]}
    cases = []
    given |= {"r": 5.5, "h": 2}
    for op in ("classify", "regress", "search", "radius", "lof", "kde"):
        for metric, weights in product(("euclidean", "manhattan", "chebyshev"), ("uniform", "inverse")):
            known = given | {"metric": {"name": metric}, "weights": weights}
            args = {name: known[name] for name in OPERATIONS[op].arguments}
            cases.append({"id": f"generic/{op.lower()}/{metric}-{weights}", "op": op, "args": args})
    for name, k in (("one", 1), ("too-many", 9)):
        cases.append(
            {"id": f"generic/edge/{name}", "op": "search", "args": {"z": [[1, 0.5]], "x": x, "k": k}}
        )
    path = tmp_path_factory.mktemp("cases") / "few.json"
    path.write_text(json.dumps({"format": 1, "cases": cases}))
    return f"--fixtures {path}"


def pinned(project):
    return tomllib.loads(project.read("knncheck.toml"))["candidates"]["knn_candidate"]["operations"]


def files_of(project):
    return {path.name for path in project.folder.iterdir()} - {".git", "mylib.py"}


@pytest.mark.parametrize("cases", ["documented", pytest.param("*", marks=pytest.mark.sweep)])
@pytest.mark.parametrize("language", ["python", "node"])
@pytest.mark.parametrize("profile", PROFILES)
def test_a_starter_passes(empty, knncheck, profile, language, cases):
    if language == "node" and not shutil.which("node"):
        pytest.skip("Node is not installed")
    knncheck(f"init --profile {profile} --language {language}")
    cases = "histories" if (profile, cases) == ("index", "documented") else cases
    assert "PASS" in knncheck("run" if cases == "*" else f"run --only {profile}/{cases}")
    assert pinned(empty)
    assert set(pinned(empty)) <= operations_of(profile).keys()


@pytest.mark.parametrize("cases", ["histories", pytest.param("*", marks=pytest.mark.sweep)])
@pytest.mark.parametrize("language", ["python", "node"])
def test_the_index_starter_has_every_metric_that_is_claimed(empty, knncheck, language, cases):
    if language == "node" and not shutil.which("node"):
        pytest.skip("Node is not installed")
    metrics = [name for name in DEFINITIONS if name != "precomputed"]
    knncheck(f"init --profile index --language {language} --metrics {','.join(metrics)} --periodic true")
    knncheck(f"run --only index/{cases} --max-rows 12 --json report.json")
    asked = json.loads(empty.read("report.json"))["evidence"]["metrics"]
    assert {name for name, count in asked.items() if count} >= set(metrics if cases == "*" else ["manhattan"])


def test_the_index_starter_is_one_file_and_says_what_another_metric_needs(empty, knncheck):
    knncheck("init --profile index")
    assert files_of(empty) == {"knn_candidate.py", "knncheck.toml"}
    assert "needs more_metrics.py" in knncheck("run --metrics manhattan --only index/histories", status=1)


def test_the_generic_starter_is_one_file_unless_more_is_claimed(empty, knncheck):
    knncheck("init")
    assert files_of(empty) == {"knn_candidate.py", "knncheck.toml"}
    for name in files_of(empty):
        (empty.folder / name).unlink()
    knncheck("init --operations novelty")
    knncheck("run --only generic/novelty --max-rows 6")


def test_a_function_added_to_the_starter_is_the_one_judged(empty, knncheck):
    knncheck("init --operations novelty")
    mine = "def novelty(z, x, k, metric):\n    return [-1] * len(z)\n\n\ndef kde("
    empty.write("knn_candidate.py", empty.read("knn_candidate.py").replace("def kde(", mine))
    knncheck("run --fail-fast --only generic/novelty", status=1)


def test_init_overwrites_nothing(empty, knncheck):
    empty.write("knncheck_protocol.js", "mine")
    assert "overwrites nothing" in knncheck("init --language node", status=2)
    assert files_of(empty) == {"knncheck_protocol.js"}
    assert empty.read("knncheck_protocol.js") == "mine"


def test_existing_settings_stay_and_the_printed_table_works(empty, knncheck, few_cases):
    settings = '[tool.knncheck]\nmetrics = ["manhattan"]\n'
    empty.write("pyproject.toml", settings)
    output = knncheck("init --estimator mylib:Taxi")
    assert empty.read("pyproject.toml") == settings
    empty.write("pyproject.toml", settings + output[output.index("[tool.") :])
    knncheck(f"run {few_cases}")


@pytest.mark.parametrize(
    ("words", "operations"),
    [
        ("mylib:Plain", ["classify"]),
        ("mylib:PrivateK", ["regress"]),
        ("mylib:LateK", ["classify"]),
        ("mylib:Odd --k-name how_many --argument flavour=plain", ["classify"]),
        ("src/other.py:Index", ["search"]),
        ("mylib:Factors", ["lof"]),
        pytest.param("mylib:OneCallFactors", ["lof"], marks=pytest.mark.sweep),
        ("mylib:Stream", ["regress"]),
        pytest.param("mylib:Columns", ["regress"], marks=pytest.mark.sweep),
        ("mylib:Tree --metrics euclidean,manhattan", ["search", "radius"]),
        ("mylib:PairsTree", ["search"]),
        pytest.param("mylib:Singles", ["search"], marks=pytest.mark.sweep),
        ("mylib:Bumps", ["kde"]),
        ("mylib:search", ["search"]),
        ("mylib:smooth --metrics euclidean,manhattan", ["regress"]),
        *(
            pytest.param(f"mylib:{words}", operations, marks=pytest.mark.sweep)
            for words, operations in [
                ("by_keyword", ["search"]),
                ("predict_label", ["classify"]),
                ("parzen", ["kde"]),
                ("make_tree", ["search", "radius"]),
                ("PointTree", ["search"]),
                ("Ball --k-name eps", ["radius"]),
            ]
        ),
        pytest.param(
            "mylib:Window --argument window_size=sys.getsizeof(0)", ["regress"], marks=pytest.mark.sweep
        ),
    ],
)
def test_a_correct_home_made_class_or_function_passes(empty, knncheck, few_cases, words, operations):
    empty.write("src/other.py", HELPERS)
    knncheck(f"init --estimator {words}")
    assert pinned(empty) == operations
    knncheck(f"run {few_cases}")


@pytest.mark.parametrize(
    "words",
    [
        f"Flexible {BOTH}",
        f"OtherNames {BOTH}",
        f"Forwarding {BOTH}",
        "OtherNames",
        "Flexible --argument metric=manhattan --metrics manhattan",
    ],
)
def test_what_is_claimed_is_passed_on(knncheck, few_cases, words):
    knncheck(f"init --estimator mylib:{words}")
    knncheck(f"run {few_cases}")


def test_a_claim_can_be_widened_later(knncheck, few_cases):
    knncheck("init --estimator mylib:Flexible")
    knncheck(f"run {BOTH} {few_cases}")
    assert "add it to for_metric" in knncheck(f"run --metrics chebyshev {few_cases}", status=1)


@pytest.mark.parametrize(
    ("words", "operations"),
    [
        ("Store --metrics euclidean,manhattan", ["create", "add", "query", "remove"]),
        pytest.param("Flat", ["create", "add", "query"], marks=pytest.mark.sweep),
        ("Forest", ["create", "add", "query"]),
        pytest.param("Touchy", ["create", "add", "query"], marks=pytest.mark.sweep),
        pytest.param("Tree --task index", ["create", "add", "query"], marks=pytest.mark.sweep),
    ],
)
def test_a_correct_index_passes(empty, knncheck, words, operations):
    output = knncheck(f"init --estimator mylib:{words}")
    assert pinned(empty) == operations
    assert ("--precision float32" in output) == words.startswith("Store")
    knncheck("run --only index/histories")


def test_an_approximate_index_is_recognised_though_it_misses_rows_of_the_example(knncheck):
    output = knncheck("init --estimator mylib:Hasty")
    assert "may be approximate" in output
    assert output.count("TODO: ") == 1


@pytest.mark.sweep
def test_float32_is_noticed_though_ties_come_in_any_order(knncheck):
    assert "--precision float32" in knncheck("init --estimator mylib:Shuffler")


@pytest.mark.sweep
def test_a_method_that_is_left_out_is_named(knncheck):
    assert "its answers: radius_search (as radius)" in knncheck("init --estimator mylib:Opaque")


def test_an_index_that_removes_nothing_fails(knncheck):
    knncheck("init --estimator mylib:Hoarder")
    assert "removed" in knncheck("run --fail-fast --only index/histories/remove-nearest", status=1)


@pytest.mark.parametrize("words", ["BadWeights --weights uniform,inverse", "HalfRight --task regress"])
def test_a_faulty_class_is_wrapped_and_fails(knncheck, few_cases, words):
    knncheck(f"init --estimator mylib:{words}")
    knncheck(f"run --fail-fast {few_cases}", status=1)


def test_state_left_by_an_earlier_fit_shows_even_when_k_changes(empty, knncheck):
    common = {"z": [[0]], "labels": [0, 0, 1, 1]}
    first = {"op": "classify", "args": {**common, "x": [[1], [2], [8], [9]], "k": 1}}
    second = {"op": "classify", "args": {**common, "x": [[9], [8], [2], [1]], "k": 2}}
    empty.write_cases([{"id": "refit", "calls": [first, second]}])
    knncheck("init --estimator mylib:Stale")
    assert "1 pass, 1 wrong" in knncheck("run --fixtures cases.json", status=1)


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("words", "operations", "family"),
    [
        (
            "KNeighborsClassifier --metrics chebyshev,precomputed",
            "classify shares search searchSelf",
            "metrics",
        ),
        ("KNeighborsRegressor --weights inverse,inverse-square", "regress search searchSelf", "state"),
        (
            "NearestNeighbors --metrics euclidean,minkowski --scales true",
            "search searchSelf radius",
            "metrics",
        ),
        ("BallTree --metrics euclidean,haversine,mahalanobis", "search radius", "radii"),
        ("LocalOutlierFactor --metrics euclidean,manhattan", "lof novelty", "novelty"),
        ("RadiusNeighborsClassifier --weights uniform,distance", "radiusClassify radius", "in-range"),
        ("KernelDensity --kernels gaussian,linear", "logKde kde density", "kernels"),
        ("NearestNeighbors --metrics mahalanobis", "search searchSelf radius", "more-metrics"),
        ("NearestCentroid", "centroid", "plain"),
    ],
)
def test_scikit_learn_classes(empty, knncheck, words, operations, family):
    pytest.importorskip("sklearn")
    knncheck(f"init --estimator sklearn.neighbors:{words}")
    assert pinned(empty) == operations.split()
    knncheck(f"run --only generic/{family}")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("mylib", "MODULE:CLASS"),
        ("absent:KNN", "No module named 'absent'"),
        ("mylib:Absent", "no attribute 'Absent'"),
        ("mylib:np", "neither a class nor a function"),
        ("mylib:search --task index", "returns no model"),
        ("mylib:Plain --profile keep-ties", "generic profile"),
        ("mylib:Plain --python absent", "no such Python interpreter"),
        ("mylib:Plain --task search --min-recall 0.9", "min_recall is a key of the index profile"),
        ("mylib:Plain --argument class=1", "NAME=VALUE"),
    ],
)
def test_a_class_that_cannot_be_wrapped_leaves_no_file(empty, knncheck, words, message):
    assert message in knncheck(f"init --estimator {words}", status=2)
    assert not files_of(empty)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("Odd", "--k-name"),
        ("Plain --metrics euclidean,manhattan", "no way to ask it for --metrics manhattan"),
        ("Flexible --metrics euclidean,chebyshev", "as for --metrics euclidean"),
        ("UnscaledDensity", "not those of a Gaussian kernel density"),
        ("HalfRight", "not those of a kNN regressor"),
        ("Window", "window_size"),
        ("Skimmer", "may be approximate"),
        *(
            pytest.param(*each, marks=pytest.mark.sweep)
            for each in [
                ("Odd --k-name how_many", "--argument"),
                ("vote", "It is called as vote"),
                ("second_nearest", "not those of a search"),
                ("HalfTree", "ValueError: two rows tie"),
                ("Atlas", "on points of 2 dimensions"),
                ("Ball", "looks like a radius"),
                ("Plain --operations shares", "finds no shares in it"),
                ("Plain --task search", "no method that init knows"),
                ("Plain --weights inverse", "as for --weights uniform"),
                ("OtherNames --metrics euclidean,cosine", "KeyError: 'cosine'"),
                ("BrokenRegressor", "ValueError: broken"),
                ("NamedRegressor", "its name says otherwise"),
                ("Flags", "not those of the local outlier factor"),
                ("Flexible --metrics euclidean,precomputed", "--metrics precomputed"),
                ("Flexible --scales true", "euclidean with scales"),
                ("Flexible --averages arithmetic,median", "--averages median"),
                ("Flexible --weights inverse-square", "as for --weights uniform"),
                ("Flexible --argument weights=distance", "as for --weights inverse"),
                ("Searching --metrics euclidean,sqeuclidean", "--metrics sqeuclidean"),
                ("OutlierFinder", "not those of"),
                ("Clusters", "not those of"),
                ("Flat --filters true", "pass on `where`"),
                ("Coarse", "distance_error"),
                ("OddSearching", "Only its search is wrapped"),
            ]
        ),
    ],
)
def test_what_init_cannot_tell_is_a_gap_and_gives_no_verdict(empty, knncheck, words, message):
    assert message in knncheck(f"init --estimator mylib:{words}")
    assert "# TODO: " in empty.read("knn_candidate.py")
    assert "see to each TODO" in knncheck("run", status=2)


def settle(project, *changes):
    text = re.sub(r"(?m)^raise NotImplementedError.*", "", project.read("knn_candidate.py"))
    for pattern, new in changes:
        text, count = re.subn(pattern, new, text)
        assert count
    project.write("knn_candidate.py", text)


@pytest.mark.sweep
@pytest.mark.parametrize(("name", "metric"), [("Taxi", "manhattan"), ("Rootless", "sqeuclidean")])
def test_another_metric_is_either_a_claim_or_a_fault(empty, knncheck, name, metric):
    assert f"answers as for --metrics {metric}" in knncheck(f"init --estimator mylib:{name}")
    settle(empty)
    knncheck("run --fail-fast --only generic/plain", status=1)
    knncheck(f"run --metrics {metric} --only generic/metrics")


def test_a_class_of_no_known_shape_gets_an_outline_that_works_once_filled_in(empty, knncheck, few_cases):
    assert "consult(z, amount), ingest(table)" in knncheck("init --estimator mylib:Stranger")
    settle(empty, (r"(?m)^    \.\.\..*", "    model.ingest(x)"), (r"= \.\.\..*", "= model.consult(z, k)"))
    knncheck(f"run {few_cases}")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("words", "operations", "only"),
    [
        ("scipy.spatial:KDTree --metrics euclidean,chebyshev", ["search", "radius"], "generic/metrics"),
        ("scipy.spatial:cKDTree --periodic true", ["search", "radius"], "generic/periodic"),
        ("hnswlib:BFIndex", ["create", "add", "query"], "index/histories"),
        (
            "hnswlib:Index --min-recall 0.5",
            ["create", "add", "query", "remove"],
            "*churn-euclidean-d32-n40-*",
        ),
    ],
)
def test_compiled_classes(empty, knncheck, words, operations, only):
    pytest.importorskip(re.split("[.:]", words)[0])
    knncheck(f"init --estimator {words}")
    assert pinned(empty) == operations
    knncheck(f"run --only {only}")


@pytest.mark.parametrize(("ending", "status"), [("from mylib import Plain", 0), ("os._exit(3)", 2)])
def test_no_process_of_the_class_is_left(empty, knncheck, ending, status):
    empty.write(
        "spawns.py",
        f"""
        import os, pathlib, subprocess
        print("starting a server")
        pathlib.Path("pid").write_text(str(subprocess.Popen(["sleep", "120"], start_new_session=True).pid))
        {ending}
        """,
    )
    knncheck("init --estimator spawns:Plain", status=status)
    assert not psutil.pid_exists(int(empty.read("pid")))
