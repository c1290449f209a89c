"""The names that users know from other libraries."""

import json

import numpy as np
import pytest

from knn_conformance.cli.main import main
from knn_conformance.errors import KnncheckError
from knn_conformance.spec import names
from knn_conformance.spec.declaration import KEYS, declare
from knn_conformance.transport.messages import read_greeting


@pytest.fixture(autouse=True)
def nothing_said_yet():
    names._say_how_it_is_read.cache_clear()


@pytest.mark.parametrize(
    ("key", "given", "meant"),
    [
        ("metrics", "cityblock,L1,Euclidean,inner-product", ("manhattan", "euclidean", "dot")),
        ("weights", ["distance", "inverse_square"], ("inverse", "inverse-square")),
        ("averages", "mean", ("arithmetic",)),
        ("operations", "search_self,log_kde", ("searchSelf", "logKde")),
        ("precision", "single", "float32"),
    ],
)
def test_another_name_is_read_as_ours(key, given, meant):
    assert getattr(declare({"profile": "generic", key: given}), key) == meant


def test_it_is_said_once_what_calls_will_name(capsys):
    for given in ("uniform", "distance", "distance"):
        KEYS["weights"].parse(given)
    (line,) = capsys.readouterr().err.splitlines()
    assert "'distance' is read as 'inverse'" in line


@pytest.mark.parametrize(
    ("given", "hint"), [("L2", "or sqeuclidean"), ("ip", "write dot"), ("angular", "Annoy")]
)
def test_a_name_with_several_meanings_is_refused_with_ours(given, hint):
    with pytest.raises(KnncheckError, match=f"(?s)libraries differ on what '{given}' means.*{hint}"):
        declare({"profile": "generic", "metrics": given})


@pytest.mark.parametrize("key", KEYS.values(), ids=KEYS)
def test_no_name_has_two_meanings(key):
    others, unclear = names.other_names(key.name), names.unclear_names(key.name)
    assert {*others, *unclear} <= {*key.values}
    words = [
        word
        for value in key.values
        for word in {names._plain(each) for each in (value, *others.get(value, ()), *unclear.get(value, ()))}
    ]
    assert len(words) == len(set(words))


@pytest.mark.parametrize("field", ["operations", "present"])
def test_an_operation_in_a_hello_is_present_under_its_other_name(field):
    hello = json.dumps({"protocol": 1, field: ["search_self", "search"]}).encode()
    assert read_greeting(hello, worker=False).present == ("searchSelf", "search")


def test_truth_and_audit_take_other_names(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    arrays = {"x": [[3, 0], [2, 2], [9, 9]], "z": [[0, 0]], "y": [0, 7, 50], "predicted": [3]}
    for name, values in arrays.items():
        np.save(name, np.array(values, float))
    data = "--train x.npy --queries z.npy -k 2 --metric"
    assert main(f"truth {data} cityblock --out t.npz".split()) == 0
    assert np.load("t.npz")["indices"].tolist() == [[0, 1]]
    audit = f"audit {data} l1 --targets y.npy --predictions predicted.npy --average mean"
    assert main(f"{audit} --weights distance".split()) == 0
    assert main(audit.split()) == 1
    assert main(f"truth {data} l2 --out u.npz".split()) == 2
    assert "or sqeuclidean" in capsys.readouterr().err
