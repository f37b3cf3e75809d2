"""What the servers and workers that we start have in common."""

from contextlib import suppress

import psutil

LOOPBACK = "127.0.0.1"


def kill_descendants(pid: int) -> None:
    """Kill every process that `pid` has started."""
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
