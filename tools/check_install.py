"""Install the project outside the checkout, and use it: from a git URL, and at its oldest dependencies.

python tools/check_install.py
"""

import re
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from environments import ROOT, build, install, run

SAMPLES = {
    "keep-ties": ("*/plain/*", "*-k5-*-among-*"),
    "id-order": ("*/plain/*",),
    "generic": ("*/plain/*", "*-k5-*-among-*"),
    "index": ("*/histories/*", "*/churn-*"),
}
"""The tests ask the other cases. These show that fixtures and generators are installed."""
OLDEST_PYTEST = ("pytest==6.2.5", "pluggy==1.0.0")
"""No earlier pytest runs on Python 3.11."""


def check_sdist(sdist):
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    wanted = {"README.md", "CHANGELOG.md", *run("git", "ls-files", "docs", cwd=ROOT).splitlines()}
    if lacking := wanted - held:
        sys.exit(f"the sdist lacks {', '.join(sorted(lacking))}")


def check_wheel(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = set(archive.namelist())
    sources = run("git", "ls-files", "conformance", "reference", "fixtures", cwd=ROOT).splitlines()
    wanted = {
        re.sub("^(conformance|reference)/", "", re.sub("^fixtures", "knn_fixtures", name)) for name in sources
    }
    if lacking := wanted - held:
        sys.exit(f"the wheel lacks {', '.join(sorted(lacking))}")


def use(scripts):
    knncheck = scripts / "knncheck"
    with tempfile.TemporaryDirectory() as project:
        for profile, patterns in SAMPLES.items():
            example = ("run", "--example", "numpy", "--profile", profile, "--html", "report.html")
            run(knncheck, *example, *(f"--only={each}" for each in patterns), cwd=project)
        run(knncheck, "show", "keep-ties/documented/one-neighbour-tie", cwd=project)
        # Above a few hundred rows, few columns bring in SciPy's tree.
        Path(project, "x.csv").write_text("a,b\n" + "".join(f"{n % 71},{n * n % 97}\n" for n in range(5000)))
        run(knncheck, "truth", "--train", "x.csv", "-k", "3", "--out", "truth.npz", cwd=project)
        run(knncheck, "audit", "--train", "x.csv", "-k", "3", "--answers", "truth.npz", cwd=project)
        run(knncheck, "init", "--language", "node", "--profile", "id-order", cwd=project)
        run(knncheck, "run", cwd=project)


def use_pytest(scripts):
    with tempfile.TemporaryDirectory() as project:
        Path(project, "test_other.py").write_text("def test_other(): pass")
        Path(project, "test_knn.py").write_text("def test_knn(knncheck_case): knncheck_case.check()")
        run(scripts / "pytest", "--strict-markers", "-W", "error", "test_other.py", cwd=project)
        run(scripts / "knncheck", "init", "--profile", "id-order", cwd=project)
        run(scripts / "pytest", "-k", "test_knn and plain", cwd=project)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        sdist, wheel = build(home)
        check_sdist(sdist)
        check_wheel(wheel)
        # Only what is asked for directly is taken at its lowest, so the wheel's needs are asked for too.
        floors = ("--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml")
        oldest = install(home / "oldest", sys.executable, *floors, wheel, *OLDEST_PYTEST)
        use(oldest)
        use_pytest(oldest)
        print("The wheel works with the oldest dependencies and the oldest pytest.")

        use(install(home / "git", sys.executable, f"knncheck @ git+{ROOT.as_uri()}"))
        print("The last commit installs from a git URL, and works.")


if __name__ == "__main__":
    main()
