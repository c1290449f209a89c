"""What `generate` would put in a directory, set against what is there."""

import os
from dataclasses import dataclass
from pathlib import Path

from knn_conformance.atomic import write_text
from knn_conformance.corpus.files import files_under, read_bytes
from knn_conformance.corpus.seals import Seal, seal_in, unix_lines
from knn_conformance.errors import KnncheckError
from knn_conformance.paths import identity


@dataclass(frozen=True)
class Output:
    kind: str
    """The seal that these files carry."""
    texts: dict[Path, str]
    swept: tuple[Path, ...] = ()
    """Directories in which any other file with that seal is left over from an earlier run."""

    def drift(self) -> dict[Path, str]:
        """Each file that is `changed`, `missing` or `extra`."""
        found = {}
        for path, text in self.texts.items():
            if not os.path.lexists(path):
                found[path] = "missing"
            elif not path.is_file() or unix_lines(read_bytes(path)) != text.encode():
                found[path] = "changed"
        wanted = set(map(identity, self.texts))  # A folder may list one of them in another case.
        for directory in filter(Path.is_dir, self.swept):
            others = (path for path in files_under(directory) if path.parent == directory)
            for path in others:
                if identity(path) not in wanted and (seal := seal_of(path)) and seal.kind == self.kind:
                    found[path] = "extra"
        return found

    def write(self) -> dict[Path, str]:
        """Mend the drift and return it. Nothing is touched unless all of it may be."""
        drift = self.drift()
        refusals = {self._refusal(path, state): None for path, state in drift.items()}
        if lines := [refusal for refusal in refusals if refusal]:
            hint = "move or delete what is in the way, or choose another --out"
            raise KnncheckError("\n  ".join(["nothing was written:", *lines]), hint)
        for path, state in drift.items():
            if state == "extra":
                _delete(path)
            else:
                write_text(path, self.texts[path])
        return drift

    def _refusal(self, path: Path, state: str) -> str | None:
        if state == "missing":
            nearest = next(parent for parent in path.parents if os.path.lexists(parent))
            return None if nearest.is_dir() else f"{nearest} is not a directory"
        seal = seal_of(path)
        if seal is None:
            return f"{path} was not written by knncheck generate"
        if seal.kind != self.kind:
            return f"{path} was generated from other cases"
        return None if seal.intact else f"{path} has been edited since it was generated"


def seal_of(path: Path) -> Seal | None:
    return seal_in(read_bytes(path)) if path.is_file() else None


def _delete(path: Path) -> None:
    try:
        path.unlink()
    except OSError as error:
        raise KnncheckError(f"cannot delete {path}: {error.strerror}") from None
