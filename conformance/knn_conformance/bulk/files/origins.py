"""The files that an input's data comes from, none of which an output may replace."""

# os.path answers where pathlib raises, as for a name that is too long.
# ruff: noqa: PTH113, PTH207

import glob
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from knn_conformance.bulk.files.reading import locate

HDF5_SUFFIXES = (".hdf5", ".h5")
_HDF5_PREFIXES = ("HDF5_EXT_PREFIX", "HDF5_VDS_PREFIX", "HDF5_EXTFILE_PREFIX")


def files_behind(given: object) -> list[Path]:
    """For FILE[:PART], a folder of parts or an array: its files, and what HDF5 files among them link to."""
    found: dict[str, Path] = {}
    waiting = [(path, path.suffix.lower() in HDF5_SUFFIXES) for path in _own_files(given)]
    while waiting:
        path, may_link = waiting.pop()
        if os.path.isfile(path) and (real := os.path.realpath(path)) not in found:
            found[real] = path
            for name in _names_in_hdf5(path) if may_link else ():
                waiting.extend((place, True) for place in _places(name, path))
    return list(found.values())


def _own_files(given: object) -> Iterator[Path]:
    if isinstance(given, str | os.PathLike):
        path = locate(given)[0]
        yield path
        for folder, _, names in os.walk(path):
            yield from (Path(folder, name) for name in names)
    elif "h5py" in sys.modules and isinstance(given, sys.modules["h5py"].Dataset):
        yield Path(given.file.filename)
    while isinstance(given, np.ndarray):
        if isinstance(given, np.memmap) and given.filename:
            yield Path(given.filename)
        given = given.base


def _names_in_hdf5(path: Path) -> list[str]:
    """Of linked files, the sources of virtual datasets, and raw data that is stored outside."""
    names: list[str] = []
    # A file that cannot be opened here is not read later either, and the reader says why.
    with suppress(ImportError, OSError, KeyError, RuntimeError, ValueError):
        import h5py

        with h5py.File(path, "r") as file:
            links: list[bytes] = []
            file.id.links.visit(links.append)
            for link in links:
                names.extend(_names_at(h5py, file, link))
    return names


def _names_at(h5py: Any, file: Any, name: bytes) -> list[str]:
    link = file.get(name, getlink=True)
    if isinstance(link, h5py.ExternalLink):
        return [link.filename]
    if not isinstance(link, h5py.HardLink) or not isinstance(dataset := file[name], h5py.Dataset):
        return []
    sources = dataset.virtual_sources() if dataset.is_virtual else ()
    return [*(source.file_name for source in sources), *(outside[0] for outside in dataset.external or ())]


def _places(name: str, holder: Path) -> Iterator[Path]:
    """Everywhere that HDF5 may look for a file of this name. In a virtual source, %b is any block number."""
    folders = [".", str(holder.parent), str(holder.resolve().parent)]
    for variable in _HDF5_PREFIXES:
        folders += os.environ.get(variable, "").replace("${ORIGIN}", str(holder.parent)).split(os.pathsep)
    for place in {Path(folder, tail) for folder in folders for tail in (name, Path(name).name)}:
        yield from map(Path, glob.glob(glob.escape(str(place)).replace("%b", "*")))
