"""Answers that are a matrix, with a column for each row that may be selected."""

from functools import partial
from itertools import compress
from typing import Any

from knn_conformance.answers.kind import NUMBERS, Measured, MeasuredKind, Part, listed, numbers_part, part_at
from knn_conformance.answers.matching.rows import match_masks
from knn_conformance.answers.plain import PlainProgram
from knn_conformance.expect import stored
from knn_conformance.expect.weights import weights_of
from knn_conformance.spec.cases import Call
from knn_conformance.spec.declaration import Declaration
from knn_conformance.spec.expectation import Contest, Expectation, Group
from knn_conformance.spec.sizes import k_of, rows_of
from knn_reference.aggregation import weigh


class NeighbourMask(MeasuredKind):
    stored: tuple[str, ...] = ("indices", "columns")
    is_choice = True

    def build(self, measured: Measured) -> Expectation:
        scene, columns = measured.scene, len(measured.exact[0])
        found = [
            Contest(row=query, k=near.places, groups=near.groups)
            for query, near in enumerate(measured.near)
            if near.groups
        ]
        if scene.within and (scene.k or 0) >= columns:
            # The definition selects the diagonal here, and its description says that it never does.
            found = [Contest(row=point, groups=[Group(rows=[point])]) for point in range(columns)]
        indices = [list(compress(range(columns), row)) for row in measured.exact]
        return Expectation(indices=indices, columns=columns) | listed("contests", found)

    def accepted(self, plain: PlainProgram) -> Expectation:
        chosen = plain.chosen(plain.within_kth)
        return Expectation(indices=chosen.split(chosen.rows), columns=plain.distances.shape[1])

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        if call.operation.is_within and (k_of(call) or 0) >= rows_of(call):
            return partial(match_masks, one_diagonal=True)
        return partial(match_masks)

    def golden(self, call: Call, expectation: Expectation) -> Any:
        matrix = []
        for query, rows in enumerate(expectation["indices"]):
            values = expectation["nearest"][query] if "nearest" in expectation else [1] * len(rows)
            entries = dict(zip(rows, values, strict=True))
            matrix.append([entries.get(column, 0) for column in range(expectation["columns"])])
        return matrix

    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        marked = self.returned_rows(call, result, query)
        got = part_at(result, query) if marked is None else marked
        return [Part("classes" if self.noun == "class" else "rows", expectation["indices"][query], got)]

    def returned_rows(self, call: Call, result: Any, query: int) -> list[int] | None:
        row = part_at(result, query)
        if isinstance(row, list) and all(isinstance(entry, int | float) for entry in row):
            return [column for column, entry in enumerate(row) if entry]
        return None


class Weights(NeighbourMask):
    """A mask whose entries are the neighbours' weights."""

    stored = (*NeighbourMask.stored, *NUMBERS)
    is_choice = False

    def build(self, measured: Measured) -> Expectation:
        scene, mask = measured.scene, super().build(measured)
        for contest in mask.get("contests", ()):
            gauge = measured.gauges[contest["row"]]
            for group in contest["groups"]:
                row = group["rows"][0]
                weight = weigh([gauge.distances.value(row)], scene.weights, scene.weight_guard)[0]
                group["nearest"], group["tolerance"] = stored.measured(
                    weight, weights_of(gauge, [row])[0], scene.format
                )
        chosen = mask["indices"]
        exact = [[weights[row] for row in rows] for weights, rows in zip(measured.exact, chosen, strict=True)]
        return mask | stored.numbers(exact, list(map(weights_of, measured.gauges, chosen)), scene.format)

    def accepted(self, plain: PlainProgram) -> Expectation:
        chosen = plain.chosen(plain.within_kth)
        weights, errors = plain.weights(chosen)
        numbers = Expectation(nearest=chosen.split(weights), tolerance=chosen.split(weights * errors))
        return super().accepted(plain) | numbers

    def matcher(self, call: Call, declaration: Declaration) -> partial[bool]:
        return partial(match_masks, weighted=True)

    def parts(self, call: Call, expectation: Expectation, result: Any, query: int) -> list[Part]:
        row, marked = part_at(result, query), self.returned_rows(call, result, query)
        weights = row if marked is None else [row[column] for column in marked]
        rows = super().parts(call, expectation, result, query)
        return [*rows, numbers_part("weights", expectation, weights, query)]
