"""Works out how a class is called, and tries wrappers for it, in the class's own environment.

The first line of input names the class, and is answered with the facts found or with "error". Each later
line is a request to the worker, with the "source" of the wrapper that is to answer it.
"""

from __future__ import annotations

import importlib
import inspect
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, Callable

from .encoding import encode
from .serving import Worker, take_the_wire

# In order of preference, in lower case and without underscores.
K_NAMES = (
    *("k", "nneighbors", "nneighbours", "numneighbors", "numneighbours", "neighbors", "neighbours"),
    *("kneighbors", "kneighbours", "topk", "nnearest", "knearest", "kvalue", "nn", "n"),
)
BANDWIDTH_NAMES = ("bandwidth", "h", "bw")
FIT_NAMES = ("fit", "train")
METHODS = ("predict", "predict_proba", "kneighbors")
# Where scikit-learn's and PyOD's outlier detectors keep the scores of the rows that they were fitted on.
SCORES = {
    "negative_outlier_factor_": "-model.negative_outlier_factor_",
    "decision_scores_": "model.decision_scores_",
}
TASK_WORDS = {"centroid": "centroid", "classif": "classify", "regress": "regress"}

# The five rows nearest the query vote 707, with a median of 704 and a mean of 704.2. No distance, score,
# cluster number or outlier flag is near those.
POINTS = [[-11.0, 0.5], [12.0, 0.5], [-13.0, 0.5], [14.0, 0.5], [-15.0, 0.5], [90.0, 0.5], [95.0, 0.5]]
LABELS = [701, 707, 707, 702, 704, 701, 702]
VOTE = 707
QUERY = [[0.25, 0.5]]
K = 5


class CannotWrap(Exception):
    """The class cannot be wrapped without more to go on."""


def parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except (TypeError, ValueError):  # Compiled classes often publish no signature.
        return {}


def parameter_among(usual: tuple[str, ...], function: Callable[..., Any], given: str | None) -> str | None:
    names = parameters(function)
    if given:
        return given if given in names else None
    plain = {name.lower().replace("_", ""): name for name in names}
    return next((plain[name] for name in usual if name in plain), None)


def k_attribute(build: Callable[[int], Any]) -> str | None:
    """The public attribute that holds k, if setting it is all that the constructor does with k."""
    first, second = (getattr(build(k), "__dict__", {}) for k in (3, K))
    differing = [name for name in {*first, *second} if repr(first.get(name)) != repr(second.get(name))]
    if len(differing) == 1 and (repr(first.get(differing[0])), repr(second.get(differing[0]))) == ("3", "5"):
        return None if differing[0].startswith("_") else differing[0]
    return None


class Examination:
    """A kernel's bandwidth is set as k is, so `k` stands for both here."""

    def __init__(self, estimator: type, request: dict[str, Any]) -> None:
        self.estimator, self.request = estimator, request
        fit = next((name for name in FIT_NAMES if hasattr(estimator, name)), None)
        if fit is None:
            raise CannotWrap("it has no fit method")
        self.fit = fit
        self.k_in = self.parameters_among(K_NAMES)
        self.has_bandwidth = hasattr(estimator, "score_samples") and not any(self.k_in.values())
        if self.has_bandwidth:
            self.k_in = self.parameters_among(BANDWIDTH_NAMES)
        if request["k"] and not any(self.k_in.values()):
            self.k_in["__init__"] = request["k"]  # It may be among the constructor's **keywords.
        self.model = self.build(K)
        with suppress(
            Exception
        ):  # A class with faults is still to be wrapped: finding them is the run's job.
            self.fit_example()
        self.scores = next((text for name, text in SCORES.items() if hasattr(self.model, name)), None)

    def parameters_among(self, usual: tuple[str, ...]) -> dict[str, str | None]:
        return {
            method: parameter_among(usual, getattr(self.estimator, method), self.request["k"])
            for method in ("__init__", self.fit, *METHODS)
            if hasattr(self.estimator, method)
        }

    def keywords(self, method: str, k: int) -> dict[str, int]:
        name = self.k_in.get(method)
        return {name: k} if name else {}

    def build(self, k: int) -> Any:
        try:
            return self.estimator(**{**self.request["arguments"], **self.keywords("__init__", k)})
        except TypeError as error:
            hint = "give the constructor's arguments with --argument NAME=VALUE, and k's name with --k-name"
            raise CannotWrap(f"{error}; {hint}") from error

    def fit_example(self) -> None:
        import numpy as np

        data = [np.array(POINTS), np.array(LABELS)] if self.fit_takes_y() else [np.array(POINTS)]
        getattr(self.model, self.fit)(*data, **self.keywords(self.fit, K))

    def attempt(self, method: str, *queries: Any) -> Any:
        """What a method returns on the small example, or None where it fails."""
        import numpy as np

        with suppress(Exception):
            return getattr(self.model, method)(*map(np.array, queries), **self.keywords(method, K))
        return None

    def fit_takes_y(self) -> bool:
        found = parameters(getattr(self.estimator, self.fit))
        takes_any = any(parameter.kind == parameter.VAR_POSITIONAL for parameter in found.values())
        return not found or takes_any or len(found.keys() - {"self", self.k_in[self.fit]}) > 1

    def task(self) -> str:
        names = [base.__name__.lower() for base in self.estimator.__mro__]
        if self.scores:
            return "lof"
        if self.has_bandwidth and any(self.k_in.values()):
            return "kde"
        if not hasattr(self.model, "predict") and hasattr(self.model, "kneighbors"):
            return "search"
        if re.search("outlier|anomal|novelty|detector", " ".join(names)):
            raise CannotWrap(
                f"it is an outlier detector with neither {' nor '.join(SCORES)}; if it computes the local "
                "outlier factor, write a module whose lof(x, k, metric) returns that"
            )
        if not hasattr(self.model, "predict"):
            raise CannotWrap("it has neither a predict nor a kneighbors method")
        named = next(
            filter(None, ({TASK_WORDS[w] for w in TASK_WORDS if w in name} for name in names)), set()
        )
        if "centroid" in named and not any(self.k_in.values()):
            return "centroid"
        self.require_k()
        shown = self.task_shown()
        likely = named & shown if named and shown else named | shown
        if len(likely) != 1 or likely == {"centroid"}:
            raise CannotWrap("neither its name nor its predictions settle what it does; say that with --task")
        return likely.pop()

    def require_k(self) -> None:
        if not any(self.k_in.values()):
            kind = "it is an outlier detector, and " if self.scores else ""
            raise CannotWrap(f"{kind}no parameter of it looks like k; if it has one, name it with --k-name")

    def task_shown(self) -> set[str]:
        """The task that its prediction shows, if any."""
        import numpy as np

        predictions = np.ravel(self.attempt("predict", QUERY)).tolist()
        if len(predictions) != 1 or not isinstance(predictions[0], (int, float)):
            return set()
        if predictions[0] == VOTE:
            return {"classify"}
        return {"regress"} if min(LABELS) < predictions[0] < VOTE and predictions[0] not in LABELS else set()

    def operations(self, task: str) -> list[str]:
        if task == "kde":
            return ["logKde", "kde"] if self.has_bandwidth else []
        if task == "lof":
            return ["lof"] if self.scores else []
        if not hasattr(self.model, "kneighbors" if task == "search" else "predict"):
            return []
        operations = [task]
        if task == "classify" and hasattr(self.model, "predict_proba"):
            operations.append("shares")
        if task in ("classify", "regress") and hasattr(self.model, "kneighbors"):
            operations.append("search")
        if "search" in operations and self.attempt("kneighbors") is not None:
            operations.append("searchSelf")
        return operations

    def neighbour_parts(self) -> list[str]:
        """What kneighbors returns, in order. Where the example cannot tell, it is as in scikit-learn."""
        import numpy as np

        found = self.attempt("kneighbors", QUERY)
        if found is not None and len(found) == len(QUERY):
            return ["indices"]
        if isinstance(found, (tuple, list)) and found and np.asarray(found[0]).dtype.kind in "iu":
            return ["indices", "distances"]
        return ["distances", "indices"]

    def constructor_keywords(self) -> list[str]:
        """Those of the constructor and, while each hands on **keywords, of its bases."""
        names: list[str] = []
        for base in self.estimator.__mro__[:-1]:
            found = parameters(base)
            names += found
            if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in found.values()):
                break
        return names

    def uses_scikit_learn(self) -> bool:
        kinds = [*self.estimator.__mro__, *map(type, getattr(self.model, "__dict__", {}).values())]
        return any(kind.__module__.startswith("sklearn.neighbors") for kind in kinds)

    def facts(self) -> dict[str, Any]:
        task = self.request["task"] or self.task()
        if task != "centroid":
            self.require_k()
        operations = self.operations(task)
        if not operations:
            raise CannotWrap(f"it lacks what scikit-learn's classes have for the task {task}")
        return {
            "operations": operations,
            "fit": self.fit,
            "fit_takes_y": self.fit_takes_y(),
            "k_in": self.k_in,
            "k_attribute": k_attribute(self.build),
            "set_params": hasattr(self.model, "set_params"),
            "neighbour_parts": self.neighbour_parts(),
            "scores": self.scores,
            "keywords": self.constructor_keywords(),
            "uses_scikit_learn": self.uses_scikit_learn(),
        }


def examine(request: dict[str, Any]) -> dict[str, Any]:
    sys.path[:0] = request["path"]
    try:
        estimator = getattr(importlib.import_module(request["module"]), request["name"])
        if not inspect.isclass(estimator):
            raise CannotWrap("it is not a class")
        return Examination(estimator, request).facts()
    except CannotWrap as error:
        return {"error": str(error)}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def serve() -> None:
    requests, replies = take_the_wire()
    sys.argv = sys.argv[:1]
    first = json.loads(requests.readline())
    replies.write(encode(examine(first)))
    replies.flush()
    for line in requests:
        wrapper = ModuleType("wrapper")
        wrapper.__file__ = str(Path("wrapper.py").absolute())
        exec(json.loads(line)["source"], vars(wrapper))
        replies.write(Worker(wrapper, first["hello"]).answer(line))
        replies.flush()
