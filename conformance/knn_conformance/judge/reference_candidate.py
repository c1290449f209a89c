"""The reference as a candidate, answering with nearest doubles."""

import math
from typing import Any

from knn_conformance.answers import answer_kind
from knn_conformance.answers.kind import exact_answer
from knn_conformance.expect.intervals import FORMATS
from knn_conformance.results import Reply
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.operations import CREATE, INDEX
from knn_reference import MalformedInput
from knn_reference.index import Index
from knn_reference.reals import nearest_double


class ReferenceCandidate:
    name = "knncheck's reference"

    def __init__(self, declaration: Declaration) -> None:
        self.declaration = declaration
        self.declared = declaration.as_dict()
        self.present = declaration.claimed_operations
        self._index: Index | None = None

    def ask(self, call: Call, precision: str) -> Reply:
        try:
            answer = (
                self._of_index(call)
                if call.operation.profile == INDEX
                else exact_answer(call, self.declaration)
            )
        except MalformedInput as error:
            return Reply("error", message=str(error))
        answer = answer_kind(call).as_reported(call, answer)
        return Reply("result", _rounded(answer, float(FORMATS[precision].largest)))

    def _of_index(self, call: Call) -> Any:
        """A call that is refused leaves the index as it was."""
        if call.op == CREATE:
            self._index = Index(*call.args.values())
            return None
        if self._index is None:
            raise MalformedInput("op", f"must be {CREATE} until there is an index")
        return getattr(self._index, call.op)(*call.args.values())

    def finish(self) -> None:
        return None


def _rounded(value: Any, largest: float) -> Any:
    if isinstance(value, dict):
        return {key: part if key == "state" else _rounded(part, largest) for key, part in value.items()}
    if isinstance(value, list):
        return [_rounded(part, largest) for part in value]
    if value is None or isinstance(value, int | str):
        return value
    nearest = nearest_double(value)
    return nearest if abs(nearest) <= largest else math.copysign(math.inf, nearest)
