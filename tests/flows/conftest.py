import pytest
import rigs
from runs import polarcore

LONG = {"frames": 200}
"""Several blocks a stage, so that there is a middle to be killed in."""


@pytest.fixture(scope="session")
def long_session():
    return rigs.session(**LONG)


@pytest.fixture(scope="session")
def undisturbed(long_session, tmp_path_factory):
    """The output folder of a plain run on one worker."""
    out = tmp_path_factory.mktemp("undisturbed")
    run = polarcore("process", long_session, "--out", out, "--workers", 1)
    assert run.returncode == 0, run.stderr
    return next(out.glob("*/session.zarr")).parent
