"""Run knncheck on Windows' own Python under Wine, and hold it to what it does here.

python tools/check_windows.py [commands] [tests] [cases]

It needs Debian's wine, wine64, wine64-preloader and binutils, micromamba and uv.
"""

import difflib
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from environments import ROOT, build, from_conda_forge, run, uv

VERSION = "3.11"
"""Later Pythons crash in Debian 12's Wine."""
PRELOADER = Path("/usr/lib/wine/wine64-preloader")
"""It reserves the addresses that Windows fixes, on which Linux may otherwise put the heap."""
TESTS = (
    "tests/transport",
    "tests/test_atomic.py",
    "tests/test_command_lines.py",
)
WRONG = """
import numpy as np
KNNCHECK = {"profile": "keep-ties"}
def nearestK(d, k):
    print("é ±")
    return np.zeros(np.shape(d))
"""
LIBRARY = """
import numpy as np
class KNN:
    def __init__(self, k=5): self.k = k
    def fit(self, x, y): self.x, self.y = np.array(x), np.array(y)
    def predict(self, z):
        return self.y[np.argsort(((z[:, None] - self.x) ** 2).sum(axis=2))[:, : self.k]].mean(axis=1)
"""
GIVEN = {
    "my code/wrong.py": WRONG,
    "wrapped/mylib.py": LIBRARY,
    "test_knn.py": "def test_knn(knncheck_case): knncheck_case.check()",
    "my data/x.csv": "é,b\r\n" + "".join(f"{n % 71},{n * n % 97 + n / 512}\r\n" for n in range(300)),
}
PLAIN = "--only */plain/*"
FAULTY = "'my code/wrong.py' --operations nearestK"
DATA = "--train '{here}/my data/x.csv:é,b' -k 3"
REPORTS = ("r.json", "r.xml", "r.md", "r.html")
COMMANDS = (
    (0, "init --profile keep-ties"),
    (0, f"run {PLAIN} --only */nearestK-*-k5-*-among-*"),
    (0, f"""run --cmd '"{{knncheck}}" serve --profile keep-ties' {PLAIN}"""),
    (0, "run --example numpy --profile index --only */histories/*"),
    (1, f"run {FAULTY} {PLAIN} --json r.json --junit r.xml --markdown r.md --html r.html"),
    (0, f"run {FAULTY} {PLAIN} --known-failures known.txt --write-known-failures"),
    (0, "show keep-ties/documented/one-neighbour-tie"),
    (1, f"fuzz {FAULTY} --seed 1 --cases 10"),
    (0, "generate knncheck-failures --format json --out answered"),
    (0, "probe knn_candidate.py --operations nearestK --out probed.toml"),
    (1, f"agree knn_candidate.py {FAULTY} {PLAIN}"),
    (0, f"truth {DATA} --out truth.ivecs"),
    (0, f"audit {DATA} --answers truth.ivecs"),
    (0, f"audit {DATA} --example numpy --profile generic"),
    (2, "run 'absent é.py'"),
)
"""Each with its exit status."""


class Wine:
    """A Windows of its own, with the working tree installed in its Python."""

    def __init__(self, home):
        self.folder = home / "Python"
        shutil.copytree(from_conda_forge("windows", "--platform", "win-64", f"python={VERSION}"), self.folder)
        self.environment = os.environ | {
            "WINEPREFIX": str(home / "prefix"),
            "WINEPATH": self.path(self.folder / "Scripts"),
            "WINEDEBUG": "-all",
            # No offer to fetch .NET or a browser, no debugger at a crash; Microsoft's C library for NumPy.
            "WINEDLLOVERRIDES": "mscoree=;mshtml=;winedbg.exe=;ucrtbase=n,b",
            "LC_ALL": "C.UTF-8",
        }

    def start(self):
        """Its services stay until `end`, so they must hold no pipe that is read to its close."""
        Path(self.environment["WINEPREFIX"]).mkdir(exist_ok=True)
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        for words in (["wineserver", "--persistent"], ["wine", "winecfg", "-v", "win10"]):
            subprocess.run(words, env=self.environment, check=True, **nowhere)

    def install(self, wheel):
        # Wine 8 lacks the library in which Rust, and so pydantic, asks for random bytes. This one forwards.
        (self.folder / "random.def").write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
        run("ld", "-mi386pep", "--shared", "-e0", "random.def", "-o", "bcryptprimitives.dll", cwd=self.folder)
        platform = ("--python-platform", "windows", "--python-version", VERSION, "--only-binary", ":all:")
        libraries = self.folder / "Lib" / "site-packages"
        uv("pip", "install", *platform, "--target", libraries, wheel, "hypothesis", "psutil", "pytest")
        # Only an installer that runs on Windows writes knncheck.exe.
        (pip,) = self.folder.glob("Lib/ensurepip/_bundled/pip-*.whl")
        again = ("--isolated", "install", "--no-index", "--no-deps", "--force-reinstall", self.path(wheel))
        self.python(self.path(pip / "pip"), *again)
        self.python("-c", "import numpy")  # Workers write no bytecode, and would each compile it.

    def run(self, *words, **options):
        return run("wine", *words, env=self.environment, **options)

    def python(self, *words, **options):
        return self.run(self.folder / "python.exe", *words, **options)

    def end(self):
        """Ends the processes of this prefix alone."""
        subprocess.run(["wineserver", "--kill"], env=self.environment)
        subprocess.run(["wineserver", "--wait"], env=self.environment)

    @staticmethod
    def path(path):
        return "Z:" + str(path).replace("/", "\\")


def comparable(data, names):
    """Without what may differ: times, the names of places, and how paths and commands are spelt."""
    text = data.decode()
    for name, place in names.items():
        text = text.replace(place.replace("\\", "\\\\"), name).replace(place, name)
    text = re.sub(r"""['"]|&quot;|&#x27;|&#39;""", "", text.replace("\\", "/")).replace("//", "/")
    return re.sub(r"[\d.]+ s\b|(seconds: |time=)[\d.e-]+|knncheck: \d.*\n", "", text)


def transcript(folder, start, knncheck, spell, environment):
    """What each command prints, and the bytes of each file that they leave."""
    for name, text in GIVEN.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    names, printed = {"knncheck": spell(knncheck), "here": spell(folder)}, {}
    steps = [(folder, each) for each in COMMANDS] + [(folder / "wrapped", (0, "init --estimator mylib:KNN"))]
    for place, (status, words) in steps:
        command = [*start, knncheck, *(word.format(**names) for word in shlex.split(words))]
        done = subprocess.run(command, cwd=place, env=environment, input=b"", capture_output=True)
        if done.returncode != status:
            sys.exit(f"{(done.stdout + done.stderr).decode()}\nstatus {done.returncode}: {command}")
        printed[words] = done.stdout + done.stderr
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    found = {str(path.relative_to(folder)): path.read_bytes() for path in files}
    loose = printed | {name: found[name] for name in REPORTS}
    return printed, found | {name: comparable(data, names).encode() for name, data in loose.items()}


def check_commands(wine, home):
    here, there = home / "linux" / "my project é", home / "windows" / "my project é"
    _, expected = transcript(here, (), Path(sysconfig.get_path("scripts"), "knncheck"), str, None)
    printed, found = transcript(
        there, ["wine"], wine.folder / "Scripts/knncheck.exe", wine.path, wine.environment
    )
    differing = [name for name in expected | found if expected.get(name) != found.get(name)]
    for name in differing:
        sides = (each.get(name, b"").decode("latin-1").split("\n") for each in (expected, found))
        print(*[line[:300] for line in difflib.unified_diff(*sides, name, "on Windows", n=0)][:20], sep="\n")
    if differing:
        sys.exit(f"{len(differing)} outputs differ on Windows")

    again = re.search(rb"again: (.*)", b"".join(printed.values()))[1]
    (there / "again.bat").write_bytes(again + b"\r\nif %errorlevel% == 1 (exit 0) else (exit 1)\r\n")
    assert "FAIL nearestK" in wine.run("cmd", "/c", "again.bat", cwd=there)
    wine.python("-m", "pytest", "-k", "plain", cwd=there)
    return f"{len(printed)} commands print the same, and leave the same {len(found) - len(printed)} files."


def check_tests(wine, home):
    words = ("-q", "-p", "no:cacheprovider", "-m", "not posix and not sweep", "--tb=short", *TESTS)
    wine.environment["KNNCHECK_NO_SKIPS"] = "1"
    return wine.python("-m", "pytest", *words, cwd=home / "source").splitlines()[-1]


def check_cases(wine, home):
    script = ROOT / "tools" / "tailored_checksums.py"
    expected, found = run(sys.executable, script).splitlines(), wine.python(wine.path(script)).splitlines()
    if expected != found:
        sys.exit("\n".join(["the tailored cases differ on Windows:", *difflib.ndiff(expected, found)]))
    return (
        "The tailored cases have the same checksums. "
        + wine.run("knncheck", "generate", "--check", cwd=home / "source").strip()
    )


CHECKS = {"commands": check_commands, "tests": check_tests, "cases": check_cases}


def main():
    checks = [CHECKS[name] for name in sys.argv[1:] or CHECKS]
    if not PRELOADER.exists():
        sys.exit("Install wine64-preloader. Without it, about one process in 4,000 fails to start.")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        wine = Wine(home)
        try:
            wine.start()
            wine.install(build(home)[1])
            for check in checks:
                print(f"Windows: {check(wine, home)}", flush=True)
        finally:
            wine.end()


if __name__ == "__main__":
    main()
