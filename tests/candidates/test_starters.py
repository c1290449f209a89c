"""The starters pass the cases of their profiles, in every runtime that they ship for."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

from knn_conformance.errors import KnncheckError
from knn_conformance.guest.browser import find_browser
from knn_conformance.guest.starters import FOLDER, STARTER_FILES
from knn_conformance.spec.operations import PROFILES, operations_of
from knn_conformance.transport.adapters import adapter_launch
from knn_conformance.transport.launch import Launch, module_launch
from knn_conformance.transport.session import Session
from support.sampling import failures, sampled_run

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler is installed")
needs_browser = pytest.mark.skipif(
    not (find_browser() and find_spec("playwright")), reason="Chromium or Playwright is not installed"
)
BROWSER_HOST = [sys.executable, "-m", "knn_conformance.guest.browser"]
HELLO = '{"op": "hello", "protocol": 1}\n'


SAMPLES = [pytest.param((41, 601), id="few"), pytest.param((1, 61), id="many", marks=pytest.mark.sweep)]


def check_sample(launch, sample, operations):
    with Session(launch, timeout=120, start_timeout=120) as session:
        run = sampled_run(session, *sample)
        assert set(session.present) == set(operations)
    assert (failures(run.outcomes), run.stopped) == ([], None)
    passed = {outcome.call.op for outcome in run.outcomes if outcome.verdict == "pass"}
    assert passed == set(operations) if sample[0] == 1 else passed


def copy_starter(language, profile, folder):
    for name in STARTER_FILES[language][profile]:
        shutil.copy(FOLDER / name, folder)
    return STARTER_FILES[language][profile][0]


def converse(command, lines, folder):
    return subprocess.run(command, input=lines, cwd=folder, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("profile", PROFILES)
def test_numpy_starter_passes(profile, sample, tmp_path):
    file = tmp_path / copy_starter("python", profile, tmp_path)
    check_sample(module_launch(file, None), sample, operations_of(profile))


@pytest.mark.parametrize("language", ["python", pytest.param("node", marks=needs_node)])
def test_the_generic_starter_passes_without_its_rarer_operations(language, tmp_path):
    file = tmp_path / copy_starter(language, "generic", tmp_path)
    for rarer in tmp_path.glob("more_*"):
        rarer.unlink()
    launch = module_launch(file, None) if language == "python" else Launch("node", ("node", str(file)))
    usual = [name for name, operation in operations_of("generic").items() if not operation.needs_its_arity]
    check_sample(launch, (41, None), usual)


@pytest.mark.parametrize("mistake", ["(((", "import absent_library", 'import "absent_library";'])
@pytest.mark.parametrize("language", ["python", pytest.param("node", marks=needs_node)])
def test_a_mistake_in_a_rarer_file_does_not_narrow_the_claim(language, mistake, tmp_path):
    file = tmp_path / copy_starter(language, "generic", tmp_path)
    next(tmp_path.glob("more_metrics.*")).write_text(mistake)
    launch = module_launch(file, None) if language == "python" else Launch("node", ("node", str(file)))
    with Session(launch) as session, pytest.raises(KnncheckError, match="did not start"):
        _ = session.declared


@needs_node
@pytest.mark.parametrize("sample", SAMPLES)
@pytest.mark.parametrize("profile", PROFILES)
def test_javascript_starter_passes_in_node(profile, sample, tmp_path):
    file = tmp_path / copy_starter("node", profile, tmp_path)
    check_sample(Launch("node", ("node", str(file))), sample, operations_of(profile))


@pytest.mark.sweep
@needs_browser
@pytest.mark.parametrize("profile", PROFILES)
def test_javascript_starter_passes_in_a_browser(profile):
    check_sample(adapter_launch(f"browser-{profile}"), (7, 401), operations_of(profile))


@needs_compiler
@pytest.mark.parametrize("sample", SAMPLES)
def test_c_starter_passes(sample, tmp_path):
    flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["cc", *flags, "-o", tmp_path / "knn", FOLDER / "generic.c", "-lm"], check=True)
    check_sample(Launch("knn", (str(tmp_path / "knn"),)), sample, ["search", "searchSelf", "radius"])


@pytest.mark.parametrize("profile", PROFILES)
def test_numpy_starter_imports_nothing_of_knncheck(profile, tmp_path):
    module = copy_starter("python", profile, tmp_path).removesuffix(".py")
    program = f"import sys, {module}; print([name for name in sys.modules if name.startswith('knn_')])"
    assert converse([sys.executable, "-c", program], "", tmp_path).stdout == "[]\n"


@needs_node
@pytest.mark.parametrize("module_type", ["module", "commonjs"])
def test_javascript_starter_runs_in_either_kind_of_package(module_type, tmp_path):
    (tmp_path / "package.json").write_text(json.dumps({"type": module_type}))
    done = converse(["node", copy_starter("node", "id-order", tmp_path)], HELLO, tmp_path)
    assert (done.returncode, json.loads(done.stdout)["profile"], done.stderr) == (0, "id-order", "")


@pytest.fixture
def own_script(tmp_path):
    copy_starter("node", "generic", tmp_path)
    (tmp_path / "my knn.js").write_text("""
        import("./knncheck_protocol.js").then(() => serveKnncheck({ profile: "generic" }, {
          echo: (args) => { console.log("chatter"); return [args.value, typeof document]; },
          misspelt: () => noSuchName,
        }));
    """)
    return "my knn.js"


RUNTIMES = [
    pytest.param(["node"], "undefined", marks=needs_node, id="node"),
    pytest.param(BROWSER_HOST, "object", marks=[needs_browser, pytest.mark.sweep], id="browser"),
]


@pytest.mark.parametrize(("runtime", "document"), RUNTIMES)
def test_javascript_protocol_carries_awkward_values(runtime, document, own_script, tmp_path):
    value = [{"$float": "-inf"}, {"$float": "nan"}, "\ud800\u2028", 5e-324]
    request = json.dumps({"id": 1, "op": "echo", "args": {"value": value}})
    done = converse([*runtime, own_script], request + "\n", tmp_path)
    assert json.loads(done.stdout) == {"id": 1, "result": [value, document]}
    assert "chatter" in done.stderr


@pytest.mark.parametrize(("runtime", "document"), RUNTIMES)
def test_a_misspelt_name_is_a_crash_and_not_a_refusal(runtime, document, own_script, tmp_path):
    done = converse([*runtime, own_script], '{"id": 1, "op": "misspelt", "args": {}}\n', tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert "noSuchName is not defined" in done.stderr


def test_browser_host_says_when_there_is_no_browser(own_script, tmp_path, monkeypatch):
    monkeypatch.setenv("KNNCHECK_BROWSER", str(tmp_path / "absent"))
    done = converse([*BROWSER_HOST, own_script], HELLO, tmp_path)
    assert done.returncode == 2
    assert "no Chromium was found" in done.stderr
