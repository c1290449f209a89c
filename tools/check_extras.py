"""Install each extra by itself on the newest Python, and use what it is for.

python tools/check_extras.py [EXTRA...]
"""

import os
import sys
import tempfile
import tomllib
from pathlib import Path

from environments import ROOT, build, from_conda_forge, install, run, uv

NEWEST = "3.14"
"""The newest for which the dependencies have wheels."""

_TRUTH = ("knncheck", "truth", "--train", "x.csv", "-k", "2", "--out", "truth.hdf5")
_ON_A_CLUSTER = f"""
import subprocess
from distributed import LocalCluster
place = {{"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}}
with LocalCluster(n_workers=1, processes=False, **place) as at:
    subprocess.run([*{_TRUTH}, "--scheduler", at.scheduler_address], check=True)
"""


def _adapter(name, *patterns):
    return ("knncheck", "run", "--adapter", name, *(f"--only={each}" for each in patterns))


USES = {
    **{name: _adapter(name, "*/plain/*search*") for name in ("scipy", "sklearn", "onnx", "faiss", "duckdb")},
    **{name: _adapter(name, "*/nearest-first") for name in ("hnswlib", "usearch", "sqlite-vec", "lancedb")},
    "browser": _adapter("browser-keep-ties", "*/plain/*"),
    "pgvector": ("python", "-c", "import psycopg"),  # Its adapter needs a server.
    "bulk": _TRUTH,
    "dask": ("python", "-c", _ON_A_CLUSTER),
    "mutation": ("cosmic-ray", "--help"),
    "test": ("pytest", "-q", "-p", "no:cacheprovider", ROOT / "tests" / "test_command_lines.py"),
}


def main():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    if unknown := extras.keys() - {*USES, "dev"}:
        sys.exit(f"say in USES how to use {', '.join(sorted(unknown))}")
    python = from_conda_forge(f"python{NEWEST}", f"python={NEWEST}") / "bin" / "python"
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        _, wheel = build(home)
        (home / "x.csv").write_text("a,b\n0,0\n1,0\n5,5\n9,1\n")
        for extra in sys.argv[1:] or USES:
            scripts = install(home / "env", python, f"{wheel}[{extra}]")
            run(*USES[extra], cwd=home, env={**os.environ, "PATH": f"{scripts}:{os.environ['PATH']}"})
            print(f"{extra} works on Python {NEWEST}.", flush=True)
        uv("pip", "install", "--dry-run", "--python", home / "env", f"{wheel}[dev]")


if __name__ == "__main__":
    main()
