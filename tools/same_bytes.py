"""Show that other interpreters and library versions regenerate the committed fixtures byte for byte.

    python tools/same_bytes.py python3.11:1.3:1.26 python3.13:1.4:2

Each argument is an interpreter and a release series of mpmath and of NumPy, which factors Mahalanobis'
matrix. They are set up in a temporary environment.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSIONS = (
    "import mpmath, numpy, sys;"
    "print(f'Python {sys.version.split()[0]}, mpmath {mpmath.__version__}, NumPy {numpy.__version__}')"
)


def regenerates(interpreter, mpmath, numpy):
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        python = home / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"
        subprocess.run([interpreter, "-m", "venv", home / "env"], check=True)
        install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        libraries = [f"mpmath=={mpmath}.*", f"numpy=={numpy}.*", "PyYAML", "typing_extensions"]
        subprocess.run([python, *install, *libraries], check=True)
        subprocess.run([python, "-c", VERSIONS], check=True)

        # The source tree is used in place, so that no build writes into it.
        (home / "knn_fixtures").symlink_to(ROOT / "fixtures")
        path = os.pathsep.join(map(str, (ROOT / "reference", ROOT / "conformance", home)))
        check = [python, "-m", "knn_conformance", "generate", "--check", "--out", ROOT / "fixtures"]
        return subprocess.run(check, env={**os.environ, "PYTHONPATH": path}).returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("setups", nargs="+", metavar="PYTHON:MPMATH:NUMPY")
    setups = [each.rsplit(":", 2) for each in parser.parse_args().setups]
    if any(len(each) != 3 for each in setups):
        parser.error("write each as in python3.13:1.4:2")
    results = [regenerates(*each) for each in setups]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
