"""What the checks of installing and of Windows share: a build of the working tree, and places to put it."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path.home() / ".cache" / "knncheck-ci"


def run(*words, **options):
    """Stops the check, showing the output, unless the command succeeds."""
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode:
        sys.exit(f"{output}\nFAILED with status {done.returncode}: {' '.join(map(str, words))}")
    return output


def uv(*words):
    return run("uv", "--quiet", *words)


def from_conda_forge(name, *words):
    """A folder that micromamba fills once."""
    folder = CACHE / name
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        run("micromamba", "create", "-y", "-q", "-p", folder, "-c", "conda-forge", *words)
        (folder / "complete").touch()
    return folder


def build(home):
    """The sdist, and the wheel made from it. Only files that git would keep go in."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (home / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, home / "source" / name)
    uv("build", "--python", sys.executable, "--out-dir", home / "dist", home / "source")
    return next(home.glob("dist/*.tar.gz")), next(home.glob("dist/*.whl"))


def install(folder, python, *words):
    """The `bin` of an environment that holds just these requirements."""
    if not folder.exists():
        uv("venv", "--python", python, folder)
    uv("pip", "install", "--exact", "--python", folder, *words)
    return folder / "bin"
