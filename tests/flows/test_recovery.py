"""Real runs, killed and stopped."""

import csv
import ipaddress
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time

import pytest
import rigs
from runs import assert_same_results, decoded, family, marks, polarcore, program, started, wait_for

from polarcore.store.status import read_status

pytestmark = pytest.mark.slow


def done(folder):
    return len(marks(folder, "*"))


def test_two_workers_give_the_results_of_one(long_session, undisturbed, tmp_path):
    assert polarcore("process", long_session, "--out", tmp_path, "--workers", 2).returncode == 0
    assert_same_results(tmp_path / undisturbed.name, undisturbed)


def test_ten_kills_end_in_the_results_of_an_undisturbed_run(long_session, undisturbed, tmp_path):
    """Moments are drawn over the work and not the clock, so that they fall in every stage on any machine."""
    chance, folder = random.Random(7), tmp_path / "out" / undisturbed.name
    command = ("process", long_session, "--out", folder.parent)
    for count, blocks in enumerate(sorted(chance.sample(range(done(undisturbed) - 3), 10))):
        with started("polarcore", *command, log=tmp_path / "log") as run:
            before = done(folder)
            wait_for(lambda: done(folder) >= max(blocks, before + 1) or run.poll() is not None)  # noqa: B023
            time.sleep(chance.uniform(0, 0.1))
            if run.poll() is None:
                (os.killpg if count % 2 else os.kill)(run.pid, signal.SIGKILL)
            assert run.wait() in (0, -signal.SIGKILL), (tmp_path / "log").read_text()
            wait_for(lambda: not family(run), seconds=10)
        assert read_status(folder).state != "running"
        for video in folder.glob("temporal/*.mp4"):
            assert len(decoded(video)) == 200
    assert polarcore(*command).returncode == 0
    assert_same_results(folder, undisturbed)
    assert len(decoded(folder / "temporal/right.mp4")) == 200


@pytest.mark.parametrize(("number", "step"), [(signal.SIGINT, "track"), (signal.SIGTERM, "track"), (signal.SIGINT, "")])
def test_a_signal_ends_a_run_promptly_and_leaves_no_process(long_session, undisturbed, tmp_path, number, step):
    folder = tmp_path / "out" / undisturbed.name
    with started("polarcore", "process", long_session, "--out", folder.parent, log=tmp_path / "log") as run:
        wait_for(lambda: marks(folder, step) if step else len(family(run)) > 1)
        # A terminal signals the whole group, and a service manager may signal the command alone.
        (os.killpg if number == signal.SIGINT else os.kill)(run.pid, number)
        assert run.wait(timeout=3) == 128 + number
        wait_for(lambda: not family(run), seconds=0.5)
    assert "Traceback" not in (tmp_path / "log").read_text()
    assert read_status(folder).state == "interrupted"


def test_a_second_run_is_refused_and_a_dead_worker_is_replaced(long_session, undisturbed, tmp_path):
    folder = tmp_path / "out" / undisturbed.name
    command = ("process", long_session, "--out", folder.parent, "--workers", 1)
    with started("polarcore", *command, log=tmp_path / "log") as run:
        wait_for(lambda: marks(folder, "ingest"))
        (worker,) = (process for process in family(run) if "spawn_main" in " ".join(process.cmdline()))
        worker.kill()
        run.send_signal(signal.SIGSTOP)
        second = polarcore(*command)
        run.send_signal(signal.SIGCONT)
        assert run.wait(timeout=600) == 0
    assert second.returncode == 1 and "another polarcore run" in second.stderr
    assert_same_results(folder, undisturbed)


def test_a_write_that_fails_is_a_clear_error_and_a_rerun_recovers(long_session, undisturbed, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    size = (undisturbed / "temporal/left.mp4").stat().st_size // 2
    failed = polarcore("process", long_session, "--out", tmp_path, preexec_fn=limit_file_size)
    assert failed.returncode == 1 and "too large" in failed.stderr and "Traceback" not in failed.stderr
    assert polarcore("process", long_session, "--out", tmp_path).returncode == 0
    assert_same_results(tmp_path / undisturbed.name, undisturbed)


def test_nothing_listens_or_connects_beyond_loopback(tmp_path):
    if not shutil.which("strace"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("strace is not installed")
    trace = ["strace", "--seccomp-bpf", "-f", "-qq", "-e", "trace=bind,connect,sendto", "-o", tmp_path / "calls"]
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("PREFECT_", "DO_NOT_TRACK"))}
    subprocess.run(
        [*trace, program("polarcore"), "process", rigs.session(), "--out", tmp_path / "out"], check=True, env=bare
    )
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', (tmp_path / "calls").read_text()))
    assert addresses
    assert all(ipaddress.ip_address(address).is_loopback for address in addresses), addresses


def test_thirty_sessions_with_three_broken_give_twenty_seven_results(tmp_path):
    inbox, out = tmp_path / "inbox", tmp_path / "out"
    for number in range(30):
        (inbox / f"s{number:02}").mkdir(parents=True)
        for name in ("left.mp4", "right.mp4"):
            shutil.copy(rigs.session(frames=4, filters=number != 20) / name, inbox / f"s{number:02}")
    (inbox / "s03/right.mp4").write_bytes((inbox / "s03/right.mp4").read_bytes()[:900])
    (inbox / "s11/session.yaml").write_text("calibraton: rig.yaml")
    run = polarcore("process", inbox, "--out", out)
    assert run.returncode == 1 and "27 processed, 3 failed" in run.stdout
    assert len(list(out.glob("*/temporal/*.mp4"))) == 54
    with (out / "index.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    reasons = {row["session"]: row["error"] for row in rows[:3]}
    assert len(rows) == 30
    assert "right.mp4" in reasons["s03"] and "'calibration'" in reasons["s11"] and "filter" in reasons["s20"]
    assert all(reason in run.stdout for reason in reasons.values())
