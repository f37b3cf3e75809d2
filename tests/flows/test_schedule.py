import asyncio
import time
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from polarcore.errors import PolarcoreError
from polarcore.flows.schedule import _ended_after, check_timetable


@pytest.mark.parametrize(
    ("cron", "zone", "cause"),
    [
        ("0 2 * *", None, "in quotes"),
        ("0 25 * * *", None, "hour"),
        ("0 2 30 2 *", None, "--cron"),
        ("0 2 * * *", "Berlin", "no such zone"),
    ],
)
def test_a_bad_timetable_is_refused(cron, zone, cause):
    with pytest.raises(PolarcoreError, match=cause):
        check_timetable(cron, zone)


@pytest.fixture
def in_tokyo(monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


def test_next_runs_are_told_in_local_time(in_tokyo):
    runs = asyncio.run(check_timetable(" 0  2 * * *", "UTC").next_runs(3))
    assert len(set(runs)) == 3
    assert all(run.endswith("11:00 JST") for run in runs)


def test_runs_that_end_between_two_looks_are_all_told_in_order():
    def at(second):
        return datetime(2027, 1, 1, 2, 0, second, tzinfo=UTC)

    runs = [SimpleNamespace(name=f"run {s}", end_time=at(s), state=SimpleNamespace(message="done")) for s in (4, 1, 2)]
    assert _ended_after(at(1), runs) == [(at(2), "run 2: done"), (at(4), "run 4: done")]
