"""The GitHub Actions job in docs/ci.md is valid, and its steps work in a project that `init` made."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import yaml

PAGE = Path(__file__).parents[2] / "docs" / "ci.md"
(WORKFLOW,) = re.findall(r"^```yaml\n(.*?)^```$", PAGE.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)
PATH = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])


@pytest.mark.sweep
def test_actionlint_accepts_it():
    actionlint = shutil.which("actionlint", path=PATH)
    if actionlint is None:
        pytest.skip("needs actionlint; .ci/run shows how to install it")
    done = subprocess.run([actionlint, "-"], input=WORKFLOW, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.sweep
def test_its_steps_work_in_a_new_project(tmp_path):
    steps = yaml.safe_load(WORKFLOW)["jobs"]["conformance"]["steps"]
    install, *commands = [step["run"] for step in steps if "run" in step]
    # tools/check_install.py installs that form. A new project is no package, so `.` must not be there.
    assert re.fullmatch(r'pip install "knncheck @ git\+\S+"', install)
    environment = os.environ | {"PATH": PATH, "GITHUB_STEP_SUMMARY": "step.md"}
    for command in ("knncheck init --profile id-order", *commands):
        subprocess.run(["bash", "-e", "-c", command], cwd=tmp_path, env=environment, check=True)
    assert "PASS" in (tmp_path / "step.md").read_text(encoding="utf-8")
    assert all((tmp_path / name).is_file() for name in steps[-1]["with"]["path"].split())
