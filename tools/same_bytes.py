"""Show that other interpreters and mpmath versions regenerate the committed fixtures byte for byte.

    python tools/same_bytes.py python3.11:1.3 python3.13:1.4

Each argument is an interpreter and an mpmath release series. The pair is set up in a temporary environment,
which has no NumPy.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSIONS = "import mpmath, sys; print(f'Python {sys.version.split()[0]}, mpmath {mpmath.__version__}')"


def regenerates(interpreter, series):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        python = home / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
        subprocess.run([interpreter, "-m", "venv", home / "env"], check=True)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([python, *install, f"mpmath=={series}.*", "PyYAML", "typing_extensions"], check=True)
        subprocess.run([python, "-c", VERSIONS], check=True)

        # The source tree is used in place, so that no build writes into it.
        (home / "knn_fixtures").symlink_to(ROOT / "fixtures")
        path = os.pathsep.join(map(str, (ROOT / "reference", ROOT / "conformance", home)))
        check = [python, "-m", "knn_conformance", "generate", "--check", "--out", ROOT / "fixtures"]
        return subprocess.run(check, env={**os.environ, "PYTHONPATH": path}).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", nargs="+", metavar="PYTHON:MPMATH")
    pairs = [pair.rpartition(":") for pair in parser.parse_args().pairs]
    if not all(interpreter for interpreter, _, _ in pairs):
        parser.error("write each pair as in python3.13:1.4")
    results = [regenerates(interpreter, series) for interpreter, _, series in pairs]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
