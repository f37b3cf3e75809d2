import shutil

import pytest
from runs import named_copy, process


@pytest.fixture(scope="session")
def first(tmp_path_factory):
    """A folder with a session, and its results in `out`. Neither may be left changed."""
    root = tmp_path_factory.mktemp("first")
    assert process(named_copy(root / "session"), root / "out").outcomes[0].error is None
    return root


@pytest.fixture
def out(first, tmp_path):
    return shutil.copytree(first / "out", tmp_path / "out")


@pytest.fixture
def session(first, tmp_path):
    """The processed session, to be changed in place and put back afterwards."""
    shutil.copytree(first / "session", tmp_path / "backup")
    yield first / "session"
    shutil.rmtree(first / "session", ignore_errors=True)
    shutil.copytree(tmp_path / "backup", first / "session")
