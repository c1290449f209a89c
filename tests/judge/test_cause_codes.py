import ast
import re
from pathlib import Path

from knn_conformance.diagnosis import codes
from knn_conformance.diagnosis.all_hypotheses import hypotheses_for
from knn_conformance.spec.operations import OPERATIONS

TABLE = Path(codes.__file__)
LISTED = [*codes.SENTENCES, *codes.WHAT, *codes.WHEN]
KEBAB = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)+")


def kebab_strings(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return [n.value for n in nodes if isinstance(n, ast.Constant) and KEBAB.fullmatch(str(n.value))]


def test_each_code_is_listed_once_with_a_sentence_of_its_own():
    assert sorted(kebab_strings(TABLE)) == sorted(LISTED)
    assert len(set(codes.SENTENCES.values())) == len(codes.SENTENCES)


def test_the_listed_codes_are_those_that_the_diagnosis_uses():
    used = {text for path in TABLE.parent.glob("*.py") if path != TABLE for text in kebab_strings(path)}
    assert used - {"inverse-square", "utf-16-le", "id-order"} == set(LISTED)


def test_a_hypothesis_has_a_value_where_its_sentence_has_a_gap():
    for hypothesis in {each for op in OPERATIONS.values() for each in hypotheses_for(op)}:
        assert ("{}" in codes.SENTENCES[hypothesis.code]) == (hypothesis.value is not None), hypothesis.code
