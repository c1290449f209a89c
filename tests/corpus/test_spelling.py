"""What the emitter writes, every reader reads as the same values."""

import json
import math
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from knn_conformance.corpus.files import PACKAGED
from knn_conformance.corpus.parse import parse_json, parse_yaml
from knn_conformance.corpus.spell import DENSE, ROOMY, as_json, as_yaml

TESTS = Path(__file__).parent.parent
RISKY_TEXT = [
    *("", " ", "a ", " a", "y", "N", "no", "On", "NULL", "~", "true", "010", "1e3", "e5", "E-5", "1_000"),
    *("0x1f", "0o7", "0b1", "1:30", "2001-01-01", ".inf", ".", "-", "=", "a: b", "a #b", "a,b", "[a]", "*a"),
    *("&a", "!a", "%a", "@a", "a'b", 'a"b', "a\\b", "a\nb", "\t", "\x00", "\x7f", "\x85", "\u2028", "\ufeff"),
    *("é", "\uffff", "😀", "\ud800", "a\udc00😀", "---", "3/2", "inf", "nan", "a - b", "a  b"),
]
RISKY_NUMBERS = [0, -0.0, 1e-12, 1e22, 5e-324, 1.7976931348623157e308, 2**53 + 1, 10**400, math.inf, math.nan]
RISKY = {
    "texts": RISKY_TEXT,
    "numbers": [*RISKY_NUMBERS, *(-number for number in RISKY_NUMBERS)],
    "ids": [{"id": value, "y": value} for value in [*RISKY_TEXT, *RISKY_NUMBERS, True, None, [1], {}]],
    **{f"block{index}": text for index, text in enumerate(RISKY_TEXT)},
}

scalars = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(), st.text(), st.sampled_from(RISKY_TEXT)
)
keys = st.sampled_from(["id", "category", "x", "y", "n", "no", "1", "a b"])
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=40)


def decoded(value):
    """Undo the tagged objects, as a reader in another language would."""
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "$utf16" in value:
        units = value["$utf16"]
        return struct.pack(f">{len(units)}H", *units).decode("utf-16-be", "surrogatepass")
    return (
        float(value["$float"]) if "$float" in value else {key: decoded(item) for key, item in value.items()}
    )


def no_constants(name):
    raise AssertionError(f"{name} is not JSON")


@pytest.mark.parametrize("examples", [15, pytest.param(100, marks=pytest.mark.sweep)])
def test_values_survive_both_formats_and_other_readers(examples):
    @settings(derandomize=True, deadline=None, max_examples=examples)
    @given(st.dictionaries(keys, values, min_size=1), st.sampled_from([ROOMY, DENSE]))
    @example(RISKY, ROOMY)
    @example(RISKY, DENSE)
    def holds(case, style):
        document = {"format": 1, "cases": [case]}
        in_yaml, in_json = as_yaml(document, style), as_json(document)
        assert in_yaml.isascii() and in_json.isascii()
        # repr tells 1 from 1.0 and 0.0 from -0.0, and lets nan equal itself.
        assert repr(parse_yaml(in_yaml)) == repr(document)
        assert repr(parse_json(in_json)) == repr(document)
        assert repr(decoded(yaml.load(in_yaml, yaml.CSafeLoader))) == repr(document)
        assert repr(decoded(json.loads(in_json, parse_constant=no_constants))) == repr(document)

    holds()


SOME_AND_ALL = ["*/documented.yaml", pytest.param("*/*.yaml", marks=pytest.mark.sweep)]


@pytest.mark.parametrize("files", SOME_AND_ALL)
def test_pyyaml_reads_the_corpus_as_knncheck_does(files):
    paths = sorted(PACKAGED.glob(files))
    assert paths
    for path in paths:
        text = path.read_text()
        assert repr(decoded(yaml.load(text, yaml.CSafeLoader))) == repr(parse_yaml(text)), path


NODE_READER = """
const YAML = require("yaml"), fs = require("fs");
const [version, ...paths] = process.argv.slice(1);
const bits = Buffer.alloc(8);
function plain(key, value) {
  if (value?.$utf16) return String.fromCharCode(...value.$utf16);
  if (typeof value !== "number") return value;
  bits.writeDoubleBE(value);
  return "number " + (Number.isNaN(value) ? "nan" : bits.toString("hex"));
}
for (const path of paths) {
  const document = YAML.parseDocument(fs.readFileSync(path, "utf8"), {version});
  const complaints = [...document.errors, ...document.warnings];
  if (complaints.length) throw complaints[0];
  console.log(JSON.stringify(document.toJS(), plain));
}
"""


def as_node_sees(value):
    if isinstance(value, list):
        return [as_node_sees(item) for item in value]
    if isinstance(value, dict):
        return {key: as_node_sees(item) for key, item in value.items()}
    if type(value) not in (int, float):
        return value
    double = float(str(value))
    return "number " + ("nan" if math.isnan(double) else struct.pack(">d", double).hex())


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
@pytest.mark.skipif(not (TESTS / "node_modules/yaml").exists(), reason="needs `npm install` in tests/")
@pytest.mark.parametrize("version", ["1.1", "1.2"])
@pytest.mark.parametrize("files", SOME_AND_ALL)
def test_node_reads_the_same_values(version, files, tmp_path):
    risky = tmp_path / "risky.yaml"
    risky.write_text(as_yaml({"format": 1, "cases": [RISKY]}))
    paths = [risky, *PACKAGED.glob(files)]
    assert len(paths) > 1
    node = subprocess.run(["node", "-e", NODE_READER, version, *paths], cwd=TESTS, capture_output=True)
    assert node.returncode == 0, node.stderr.decode()
    for path, line in zip(paths, node.stdout.splitlines(), strict=True):
        assert json.loads(line) == as_node_sees(parse_yaml(path.read_text())), path
