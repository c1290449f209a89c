import json
import shutil
import tomllib
from itertools import product

import psutil
import pytest

from knn_conformance.cli.main import main
from knn_conformance.spec.operations import OPERATIONS, PROFILES, operations_of

BOTH = "--metrics euclidean,manhattan --weights uniform,inverse"

HELPERS = """
import numpy as np

def nearest(x, z, k):
    distances = np.sqrt(((np.asarray(z, float)[:, None] - np.asarray(x, float)) ** 2).sum(axis=2))
    rows = np.argsort(distances, axis=1)[:, :k]
    return rows, np.take_along_axis(distances, rows, axis=1)

def vote(labels):
    return max(labels, key=list(labels).count)

class Plain:
    def __init__(self, k=3):
        self.k = k
    def fit(self, x, y):
        self.x, self.y = x, y
    def predict(self, z):
        return [vote(row) for row in self.y[nearest(self.x, z, self.k)[0]]]

class PrivateK(Plain):
    def __init__(self, num_neighbours):
        self._count = num_neighbours
    def predict(self, z):
        return self.y[nearest(self.x, z, self._count)[0]].mean(axis=1)

class LateK:
    def train(self, x, y):
        self.x, self.y = x, y
    def predict(self, z, k=1):
        return [vote(row) for row in self.y[nearest(self.x, z, k)[0]]]

class Odd(Plain):
    def __init__(self, flavour, how_many=2):
        assert flavour == "plain"
        self.k = how_many

class Index:
    def fit(self, x):
        self.x = x
    def kneighbors(self, z, k):
        return nearest(self.x, z, k)

class Stale(Plain):
    def fit(self, x, y):
        if not hasattr(self, "x") or self.x.shape != x.shape:
            self.x = x
        self.y = y

def lengths(z, x, p):
    return (np.abs(np.asarray(z, float)[:, None] - x) ** p).sum(axis=2) ** (1 / p)

class Flexible(Plain):
    # It takes any name that it does not know for Euclidean.
    def __init__(self, k=3, metric="euclidean", weights="uniform"):
        self.k, self.p, self.weighted = k, {"manhattan": 1}.get(metric, 2), weights == "distance"
    def weigh(self, d):
        return np.where((d == 0).any(axis=1, keepdims=True), d == 0, 1 / np.where(d == 0, 1, d))
    def predict(self, z):
        d = lengths(z, self.x, self.p)
        rows = np.argsort(d, axis=1)[:, : self.k]
        weights = self.weigh(np.take_along_axis(d, rows, axis=1)) if self.weighted else None
        return np.average(self.y[rows], axis=1, weights=weights)

class OtherNames(Flexible):
    def __init__(self, k=3, distance="l1", weighted=True):
        self.k, self.p, self.weighted = k, {"l1": 1, "l2": 2}[distance], weighted

class Forwarding(Flexible):
    def __init__(self, k=3, **others):
        super().__init__(k, **others)

class Taxi(Flexible):
    def __init__(self, k=3):
        super().__init__(k, "manhattan")

class BadWeights(Flexible):
    def weigh(self, d):
        return 1 / (1 + d)

class Searching(Flexible):
    def kneighbors(self, z):
        return nearest(self.x, z, self.k)

class Rootless(Index):
    def kneighbors(self, z, k):
        rows, distances = nearest(self.x, z, k)
        return rows, distances**2

class BrokenRegressor(Plain):
    def predict(self, z):
        raise ValueError("broken")

class NamedRegressor(Plain):
    pass

class Clusters(Plain):
    def predict(self, z):
        return [2] * len(z)

class Flags(Plain):
    def fit(self, x, y=None):
        rows, d = (part[:, 1:] for part in nearest(x, x, self.k + 1))
        self.decision_scores_ = self.scores(rows, d)
    def scores(self, rows, d):
        return d[:, -1]
    def predict(self, z):
        return [0] * len(z)

class Factors(Flags):
    def scores(self, rows, d):
        reach = np.maximum(d, d[:, -1][rows]).mean(axis=1)
        return reach * (1 / reach)[rows].mean(axis=1)

class OutlierFinder(Clusters):
    pass
"""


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
    for op in ("classify", "regress", "search", "lof"):
        for metric, weights in product(("euclidean", "manhattan", "chebyshev"), ("uniform", "inverse")):
            known = given | {"metric": {"name": metric}, "weights": weights}
            args = {name: known[name] for name in OPERATIONS[op].arguments}
            cases.append({"id": f"generic/{op.lower()}/{metric}-{weights}", "op": op, "args": args})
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
    ],
)
def test_a_correct_home_made_class_passes(empty, knncheck, few_cases, words, operations):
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


@pytest.mark.parametrize("words", ["BadWeights --weights uniform,inverse", "Rootless", "BrokenRegressor"])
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
    ("words", "operations"),
    [
        (
            "KNeighborsClassifier --metrics chebyshev,precomputed",
            ["classify", "shares", "search", "searchSelf"],
        ),
        ("KNeighborsRegressor --weights inverse,inverse-square", ["regress", "search", "searchSelf"]),
        ("NearestNeighbors --metrics euclidean,minkowski --scales true", ["search", "searchSelf"]),
        ("LocalOutlierFactor --metrics euclidean,manhattan", ["lof"]),
        ("KernelDensity", ["logKde", "kde"]),
        ("NearestCentroid", ["centroid"]),
    ],
)
def test_scikit_learn_classes(empty, knncheck, words, operations):
    pytest.importorskip("sklearn")
    knncheck(f"init --estimator sklearn.neighbors:{words}")
    assert pinned(empty) == operations
    knncheck("run --only generic/metrics --only generic/plain --only generic/state")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("mylib", "MODULE:CLASS"),
        ("absent:KNN", "No module named 'absent'"),
        ("mylib:Absent", "no attribute 'Absent'"),
        ("mylib:vote", "not a class"),
        ("mylib:Odd", "--argument"),
        ("mylib:Odd --argument flavour=plain", "--k-name"),
        ("mylib:Plain --profile keep-ties", "generic profile"),
        ("mylib:Plain --python absent", "no such Python interpreter"),
        ("mylib:Plain --operations shares", "finds no shares in it"),
        ("mylib:Plain --task search", "it lacks"),
        ("mylib:Plain --metrics euclidean,manhattan", "no way to ask it for --metrics manhattan"),
        ("mylib:Plain --metrics euclidean,hamming", "no way to ask it for --metrics hamming"),
        ("mylib:Plain --weights inverse", "answers as for --weights uniform"),
        ("mylib:Flexible --metrics euclidean,chebyshev", "answers as for --metrics euclidean"),
        ("mylib:Flexible --metrics euclidean,precomputed", "--metrics precomputed"),
        ("mylib:Flexible --scales true", "euclidean with scales"),
        ("mylib:Flexible --averages arithmetic,median", "--averages median"),
        ("mylib:Flexible --weights inverse-square", "--weights inverse-square"),
        ("mylib:Flexible --argument weights=distance", "answers as for --weights inverse"),
        ("mylib:Searching --metrics euclidean,sqeuclidean", "--metrics sqeuclidean"),
        ("mylib:OtherNames --metrics euclidean,cosine", "KeyError: 'cosine'"),
        ("mylib:Taxi", "answers as for --metrics manhattan"),
        ("mylib:Flags", "not local outlier factors"),
        ("mylib:OutlierFinder", "it is an outlier detector"),
        ("mylib:Clusters", "--task takes one of classify, regress, search"),
        ("mylib:NamedRegressor", "say that with --task"),
    ],
)
def test_a_class_that_cannot_be_wrapped_leaves_no_file(empty, knncheck, words, message):
    assert message in knncheck(f"init --estimator {words}", status=2)
    assert not files_of(empty)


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
