"""Imports the candidate's module, from a path or a dotted name."""

from __future__ import annotations

import re
import sys
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

_RELATIVE_IMPORT = re.compile(rb"^[ \t]*from[ \t]+\.[\w. \t]*\bimport\b", re.MULTILINE)


def load(target: str) -> ModuleType:
    """`target` is an absolute path or a dotted name."""
    sys.argv = [target]
    path = Path(target)
    if not path.is_absolute():
        sys.path.insert(0, str(Path.cwd()))
        module = import_module(target)
        if hasattr(module, "__path__") and getattr(module, "__file__", None) is None:
            raise ImportError(f"{target} is a folder with no __init__.py; name the module's file")
        return module
    if path.is_dir():
        path /= "__init__.py"
    root = import_root(path)
    if path.suffix in (".so", ".pyd") or path.name == "__init__.py":
        return _import_from(root, path)
    source = path.read_bytes()
    if root != path.parent and _RELATIVE_IMPORT.search(source):
        return _import_from(root, path)
    sys.path.insert(0, str(path.resolve().parent))
    sys.path += [str(root), str(Path.cwd())]
    return _execute(path, source)


def import_root(path: Path) -> Path:
    """The folder that holds the outermost package around a file."""
    for folder in path.parents:
        # Above our own files lies knncheck's environment, which must not leak into another interpreter's.
        if not (folder / "__init__.py").is_file() or folder.resolve() == Path(__file__).parent.resolve():
            return folder
    return path.parent


def _import_from(root: Path, path: Path) -> ModuleType:
    """Import a file as a member of the package that holds it."""
    sys.path.insert(0, str(root))
    sys.path += [str(path.parent), str(Path.cwd())]
    parts = [*path.parent.relative_to(root).parts, path.name.partition(".")[0]]
    return import_module(".".join(part for part in parts if part != "__init__"))


def _execute(path: Path, source: bytes) -> ModuleType:
    """Run the file's text, never cached bytecode, which misses an edit made within the same second."""
    name = "knncheck_candidate" if path.stem in sys.modules or "." in path.stem else path.stem
    spec = spec_from_file_location(name, path, loader=SourceFileLoader(name, str(path)))
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    return sys.modules[name]
