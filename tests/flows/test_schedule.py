import asyncio
import time

import pytest

from polarcore.errors import PolarcoreError
from polarcore.flows.schedule import check_timetable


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
