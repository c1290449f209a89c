"""Install the committed project outside the checkout, from a wheel and from a git URL, and judge with each.

python tools/check_install.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = {
    "keep-ties": ("*/plain/*", "*-k5-*-among-*"),
    "id-order": ("*/plain/*",),
    "generic": ("*/plain/*", "*-k5-*-among-*"),
    "index": ("*/histories/*", "*/churn-*"),
}
"""The tests ask the other cases. These show that fixtures and generators are installed."""


def run(*words, cwd):
    subprocess.run(words, cwd=cwd, check=True)


def check(requirement, home):
    run(sys.executable, "-m", "venv", "--clear", "env", cwd=home)
    run(home / "env/bin/pip", "install", "--quiet", requirement, cwd=home)
    knncheck = home / "env/bin/knncheck"
    for profile, patterns in SAMPLES.items():
        example = ("run", "--example", "numpy", "--profile", profile)
        run(knncheck, *example, *(f"--only={each}" for each in patterns), "--html", "report.html", cwd=home)
    with tempfile.TemporaryDirectory() as project:
        run(knncheck, "init", "--language", "node", "--profile", "id-order", cwd=project)
        run(knncheck, "run", cwd=project)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        run("git", "clone", "--quiet", ROOT, "clone", cwd=home)
        run(sys.executable, "-m", "build", "--quiet", "--outdir", "dist", "clone", cwd=home)
        check(next((home / "dist").glob("*.whl")), home)
        check(f"git+{ROOT.as_uri()}", home)


if __name__ == "__main__":
    main()
