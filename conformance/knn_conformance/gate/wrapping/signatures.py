"""The parameters of a method, and what their names say that they are for."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

# For each variable of a wrapper, the parameters that take it: the likeliest first, as plain names.
_PARAMETERS = {
    "k": "k nneighbors nneighbours numneighbors numneighbours neighbors neighbours kneighbors kneighbours "
    "topk nnearest knearest kvalue knn nn n count nresults numresults limit",
    "r": "r radius maxdistance maxdist threshold thresh",
    "h": "bandwidth h bw sigma",
    "x": "xtrain trainx train traindata reference references database dataset corpus xb data",
    "z": "queries query querypoints xtest testx test testdata xnew newdata xq q z",
    "y": "ytrain trainy trainlabels labels targets y",
    "math.dist": "distfn distfunc distancefn distancefunc distancefunction metricfn metricfunc",
    "ids": "ids id keys key i labels label names name",
    "dimensions": "dim dims dimension dimensions ndim ndims ndimensions numdim numdimensions dimensionality "
    "nfeatures vectorsize d f",
    "CAPACITY": "maxelements capacity maxitems maxpoints",
    "sample_weights": "sampleweight sampleweights weights",
    "True": "returndistance returndistances includedistances withdistances",
    "False": "returnsorted sortresults",
}
SIZES = ("k", "r", "h")


def plain_name(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


@dataclass(frozen=True)
class Signature:
    names: Sequence[str]
    """Without `self`. A parameter that is given only by position has an empty one."""
    required: Sequence[bool]
    is_open: bool
    """It may take other keywords."""
    is_known: bool = True

    def taking(self, variable: str, skipped: int = 0) -> str | None:
        """The parameter for a variable of the wrapper, among those after the `skipped` ones."""
        plain = {plain_name(name): name for name in self.names[skipped:]}
        return next((plain[name] for name in _PARAMETERS[variable].split() if name in plain), None)

    def needs(self, supplied: Collection[str] = ()) -> list[str]:
        pairs = zip(self.names, self.required, strict=True)
        return [name for name, is_required in pairs if is_required and name not in supplied]

    def arguments(
        self, leading: Sequence[str], named: Mapping[str | None, str], supplied: Collection[str] = ()
    ) -> list[str]:
        """The source of each argument. A required one that nothing gives, not even `supplied`, is `...`."""
        first = self.names[: len(leading)]
        needed = self.needs({"", *first, *supplied, *filter(None, named)})
        known = {self.taking("math.dist"): "math.dist", self.taking("False"): "False"}
        missing = [f"{name}={known.get(name, '...')}" for name in needed]
        return [*leading, *(f"{name}={value}" for name, value in named.items() if name), *missing]

    def __str__(self) -> str:
        return ", ".join(name or "_" for name in self.names) if self.is_known else "..."
