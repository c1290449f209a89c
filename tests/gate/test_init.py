import shutil
import tomllib

import pytest

from knn_conformance.spec.operations import PROFILES, operations_of

QUICK = ("--only", "generic/documented", "--only", "generic/state")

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
"""


def pinned(project):
    return tomllib.loads(project.read("knncheck.toml"))["candidates"]["knn_candidate"]["operations"]


@pytest.mark.parametrize("language", ["python", "node"])
@pytest.mark.parametrize("profile", PROFILES)
def test_a_starter_passes_a_bare_run(empty, profile, language):
    if language == "node" and not shutil.which("node"):
        pytest.skip("Node is not installed")
    empty.knncheck("init", "--profile", profile, "--language", language)
    assert "PASS" in empty.run()
    assert pinned(empty)
    assert set(pinned(empty)) <= operations_of(profile).keys()


def test_init_overwrites_nothing(empty):
    empty.write("knncheck_protocol.js", "mine")
    assert "overwrites nothing" in empty.knncheck("init", "--language", "node", status=2)
    assert sorted(path.name for path in empty.folder.iterdir()) == [".git", "knncheck_protocol.js"]
    assert empty.read("knncheck_protocol.js") == "mine"


def test_existing_settings_stay_and_the_printed_table_works(empty):
    empty.write("pyproject.toml", "[tool.knncheck]\ntimeout = 20\n")
    output = empty.knncheck("init", "--profile", "keep-ties")
    assert empty.read("pyproject.toml") == "[tool.knncheck]\ntimeout = 20\n"
    empty.write("pyproject.toml", empty.read("pyproject.toml") + output[output.index("[tool.") :])
    empty.run("--only", "knnVotes")


@pytest.mark.parametrize(
    ("words", "operations"),
    [
        (["mylib:Plain"], ["classify"]),
        (["mylib:PrivateK"], ["regress"]),
        (["mylib:LateK"], ["classify"]),
        (["mylib:Odd", "--k-name", "how_many", "--argument", "flavour=plain"], ["classify"]),
        (["src/other.py:Index"], ["search"]),
    ],
)
def test_a_correct_home_made_class_passes(empty, words, operations):
    empty.write("mylib.py", HELPERS)
    empty.write("src/other.py", HELPERS)
    empty.knncheck("init", "--estimator", *words)
    assert pinned(empty) == operations
    empty.run(*QUICK)


def test_state_left_by_an_earlier_fit_shows_even_when_k_changes(empty):
    empty.write("mylib.py", HELPERS)
    common = {"z": [[0]], "labels": [0, 0, 1, 1]}
    first = {"op": "classify", "args": {**common, "x": [[1], [2], [8], [9]], "k": 1}}
    second = {"op": "classify", "args": {**common, "x": [[9], [8], [2], [1]], "k": 2}}
    empty.write_cases([{"id": "refit", "calls": [first, second]}])
    empty.knncheck("init", "--estimator", "mylib:Stale")
    assert "1 pass, 1 wrong" in empty.run("--fixtures", "cases.json", status=1)


@pytest.mark.parametrize(
    ("name", "operations"),
    [
        ("KNeighborsClassifier", ["classify", "shares", "search", "searchSelf"]),
        ("KNeighborsRegressor", ["regress", "search", "searchSelf"]),
        ("NearestNeighbors", ["search", "searchSelf"]),
    ],
)
def test_scikit_learn_classes(empty, name, operations):
    pytest.importorskip("sklearn")
    empty.knncheck("init", "--estimator", f"sklearn.neighbors:{name}")
    assert pinned(empty) == operations
    empty.run(*QUICK)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["mylib"], "MODULE:CLASS"),
        (["absent:KNN"], "No module named 'absent'"),
        (["mylib:Absent"], "no attribute 'Absent'"),
        (["mylib:vote"], "not a class"),
        (["mylib:Odd"], "--argument"),
        (["mylib:Odd", "--argument", "flavour=plain"], "--k-name"),
        (["mylib:Plain", "--profile", "keep-ties"], "generic profile"),
    ],
)
def test_a_class_that_cannot_be_wrapped_leaves_no_file(empty, words, message):
    empty.write("mylib.py", HELPERS)
    assert message in empty.knncheck("init", "--estimator", *words, status=2)
    assert sorted(path.name for path in empty.folder.iterdir()) == [".git", "mylib.py"]
