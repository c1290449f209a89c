"""The text of a NumPy starter with a few changes, for tests that need a faulty program in a file."""

from dataclasses import dataclass, field

from knn_conformance.guest import starters


@dataclass(frozen=True)
class Fault:
    id: str
    """PROFILE/NAME."""
    mistake: str
    edits: dict[str, str]
    """Text that occurs once in the starter, and what takes its place."""
    declared: dict = field(default_factory=dict)
    """Declaration keys, on top of the starter's own."""

    @property
    def source(self):
        profile = self.id.split("/")[0]
        text = (starters.FOLDER / starters.STARTER_FILES["python"][profile][0]).read_text(encoding="utf-8")
        for old, new in self.edits.items():
            if text.count(old) != 1:
                raise ValueError(f"{self.id}: {old!r} occurs {text.count(old)} times in the starter")
            text = text.replace(old, new)
        return f"{text}\nKNNCHECK.update({self.declared!r})\n"
