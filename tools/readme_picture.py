"""Redraws the README's picture, which is cut out of a real HTML report. Needs the `onnx` extra.

python tools/readme_picture.py
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

PICTURE = Path(__file__).parents[1] / "docs" / "ignored-scales.svg"
_CASE = "generic/reported/feature-weights-lost-search-minkowski-p2"
_MARGIN, _KEY_WIDTH, _KEY_LINE = 8, 110, 24


def draw() -> str:
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.html")
        command = ["run", "--adapter", "onnx", "--only", _CASE, "--html", str(report)]
        done = subprocess.run([sys.executable, "-m", "knn_conformance", *command], cwd=folder)
        if done.returncode != 1:
            sys.exit("The case did not fail, so there is no picture to draw.")
        return _standalone(report.read_text(encoding="utf-8"))


def _standalone(html: str) -> str:
    """The report's first figure, with the page's colours and with its key drawn beside it."""
    drawing, key = ElementTree.fromstring(re.findall(r"<figure>.*?</figure>", html, re.DOTALL)[0])
    width, height = map(int, drawing.attrib["viewBox"].split()[2:])
    drawing.attrib.update(x=str(_MARGIN), y=str(_MARGIN), width=str(width), height=str(height))
    style = [re.findall(r":root \{.*?\}", html, re.DOTALL)[0], *re.findall(r"^svg .*", html, re.MULTILINE)]
    parts = [
        "<style>",
        *style,
        "</style>",
        '<rect width="100%" height="100%" fill="white"/>',
        ElementTree.tostring(drawing, encoding="unicode"),
    ]
    left = width + 2 * _MARGIN
    for line, mark in enumerate(key.iter("svg")):
        top = _MARGIN + line * _KEY_LINE
        meaning, mark.tail = mark.tail, None
        mark.attrib.update(x=str(left), y=str(top), width="20", height="20")
        parts.append(ElementTree.tostring(mark, encoding="unicode"))
        parts.append(f'<text x="{left + 26}" y="{top + 14}">{meaning}</text>')
    size = f'width="{left + _KEY_WIDTH}" height="{height + 2 * _MARGIN}"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


if __name__ == "__main__":
    PICTURE.write_text(draw(), encoding="utf-8")
