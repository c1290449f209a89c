"""Correct candidates that are short enough to copy as a start. None imports anything of knncheck."""

from __future__ import annotations

from pathlib import Path

FOLDER = Path(__file__).parent
JAVASCRIPT_PROTOCOL = "knncheck_protocol.js"

# Language, then profile, then the files in FOLDER to copy. The first is the candidate and may be renamed;
# the others must keep their names and stay beside it.
STARTER_FILES: dict[str, dict[str, tuple[str, ...]]] = {
    "python": {
        "keep-ties": ("keep_ties.py",),
        "id-order": ("id_order.py",),
        "generic": ("generic.py", "more_metrics.py", "more_operations.py"),
        "index": ("index.py", "more_metrics.py"),
    },
    "node": {
        "keep-ties": ("keep_ties.js", JAVASCRIPT_PROTOCOL),
        "id-order": ("id_order.js", JAVASCRIPT_PROTOCOL),
        "generic": ("generic.js", JAVASCRIPT_PROTOCOL, "more_metrics.js", "more_operations.js"),
        "index": ("index.js", JAVASCRIPT_PROTOCOL, "more_metrics.js"),
    },
}
