"""A real `dask scheduler` with separate workers."""

from contextlib import ExitStack

import pytest
from distributed import Client
from runs import assert_same_results, free_port, marks, named_copy, polarcore, started, wait_for

pytestmark = pytest.mark.slow

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and a function that adds a worker to it."""
    port, log = free_port(), tmp_path / "dask.log"
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(started("dask", "scheduler", "--port", port, *LOOPBACK, log=log))
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))

        def add_worker(**options):
            count = len(client.nthreads())
            command = ("worker", address, "--nthreads", 1, "--no-nanny", *LOOPBACK)
            worker = stack.enter_context(started("dask", *command, log=log, **options))
            wait_for(lambda: len(client.nthreads()) > count)
            return worker

        yield address, add_worker


@pytest.mark.parametrize("kill", [False, True])
def test_a_cluster_gives_the_results_of_a_local_run(cluster, long_session, undisturbed, tmp_path, kill):
    address, add_worker = cluster
    workers, folder = [add_worker(), add_worker()], tmp_path / "out" / undisturbed.name
    command = ("process", long_session, "--out", folder.parent, "--scheduler", address)
    with started("polarcore", *command, log=tmp_path / "log") as run:
        if kill:
            wait_for(lambda: marks(folder, "separate"))
            workers[0].kill()
        assert run.wait(timeout=600) == 0, (tmp_path / "log").read_text()
    assert_same_results(folder, undisturbed)


def test_a_user_s_method_gives_the_same_on_a_cluster_also_after_an_edit(cluster, tmp_path):
    address, add_worker = cluster
    add_worker(cwd="/")
    session = named_copy(tmp_path / "session")
    (tmp_path / "mine.py").write_text(
        "import helper\ndef mine(lens): return lens.composite - helper.GAIN * lens.warped"
    )
    for gain in (0.5, 0.9):
        (tmp_path / "helper.py").write_text(f"GAIN = {gain}")
        run = polarcore(
            "process", session, "--out", "out", "--method", "mine:mine", "--scheduler", address, cwd=tmp_path
        )
        assert run.returncode == 0, run.stderr
    assert polarcore("process", session, "--out", "local", "--method", "mine.py:mine", cwd=tmp_path).returncode == 0
    assert_same_results(tmp_path / "out/a", tmp_path / "local/a", "mine")


def test_a_worker_with_another_version_is_refused(cluster, long_session, tmp_path):
    address, add_worker = cluster
    (tmp_path / "old/polarcore-0.0.1.dist-info").mkdir(parents=True)
    (tmp_path / "old/polarcore-0.0.1.dist-info/METADATA").write_text("Name: polarcore\nVersion: 0.0.1\n")
    add_worker(env={"PYTHONPATH": str(tmp_path / "old")})
    run = polarcore("process", long_session, "--out", tmp_path / "out", "--scheduler", address)
    assert run.returncode == 1 and "has polarcore 0.0.1" in run.stderr


def test_a_worker_that_cannot_see_the_footage_is_refused(cluster, long_session, tmp_path):
    address, add_worker = cluster
    add_worker(cwd=tmp_path)
    # This path leads to the session for the run, and to nothing for the worker.
    session = f"/proc/self/cwd/{long_session.name}"
    run = polarcore("process", session, "--out", tmp_path / "out", "--scheduler", address, cwd=long_session.parent)
    assert run.returncode == 1 and "left.mp4: the worker at" in run.stderr


def test_a_scheduler_that_is_not_there_is_a_clear_error(long_session, tmp_path):
    run = polarcore("process", long_session, "--out", tmp_path, "--scheduler", f"127.0.0.1:{free_port()}")
    assert run.returncode == 1 and "no Dask scheduler answers" in run.stderr and "Traceback" not in run.stderr
