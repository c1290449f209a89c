import re
import tomllib
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_source_file_ships():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    patterns = ["*.py", *settings["package-data"]["*"]]
    left_out = [
        path
        for folder in settings["package-dir"].values()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.match("fixtures/*/*.yaml")
        if not any(fnmatch(path.name, pattern) for pattern in patterns)
    ]
    assert left_out == []


def test_every_platform_can_check_out_the_package():
    """Installing from a git URL needs that."""
    folders = ("conformance", "reference", "fixtures", "docs", "tests", "tools")
    paths = (path.relative_to(ROOT) for folder in folders for path in (ROOT / folder).rglob("*"))
    names = [path.as_posix().lower() for path in paths if not {"node_modules", "__pycache__"} & {*path.parts}]
    assert len(set(names)) == len(names)
    refused_by_windows = re.compile(r'[<>:"|?*\\]|[. ]$|/(con|prn|aux|nul|com\d|lpt\d)(\.[^/]*)?$')
    assert list(filter(refused_by_windows.search, names)) == []
