import pytest

from knn_conformance.cli.main import main


@pytest.fixture
def knncheck(tmp_path, monkeypatch, capsys):
    """Runs a command in an empty folder, and gives its exit status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()

    def run(*words):
        status = main(list(words))
        return status, "".join(capsys.readouterr())

    return run
