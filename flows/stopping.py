"""Ending promptly on Ctrl-C and SIGTERM. Every step withstands being killed, so there is little to wait for."""

import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from typing import NoReturn

from polarcore.engine.processes import kill_descendants

_GRACE_SECONDS = 1.5

OnStop = Callable[[Callable[[], None]], None]
"""Registers a request to wind down, for work that has something to report before it ends."""


def run_until_stopped(work: Callable[[OnStop], None]) -> None:
    """Run `work` in a thread, which keeps the signals ours: Prefect takes them over in the main thread."""
    events = queue.SimpleQueue[BaseException | int | None]()
    requests: list[Callable[[], None]] = []

    def run() -> None:
        try:
            work(requests.append)
        except BaseException as error:
            events.put(error)
        else:
            events.put(None)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    previous = {number: signal.signal(number, lambda number, _: events.put(number)) for number in numbers}
    thread = threading.Thread(target=run, name="command", daemon=True)
    thread.start()
    event = _next_event(events)
    if isinstance(event, int):
        for request in requests:
            request()
        thread.join(_GRACE_SECONDS if requests else 0)
        _exit_stopped(event)
    for number, handler in previous.items():
        signal.signal(number, handler)
    if event:
        raise event


def _next_event(events: queue.SimpleQueue[BaseException | int | None]) -> BaseException | int | None:
    while True:
        try:
            return events.get(timeout=0.2)  # A signal that another thread receives is handled only when we wake.
        except queue.Empty:
            continue


def _exit_stopped(number: int) -> NoReturn:
    try:
        kill_descendants(os.getpid())
        show_cursor = "\x1b[?25h\n" if sys.__stderr__ and sys.__stderr__.isatty() else ""
        os.write(2, f"{show_cursor}Stopped. The same command takes the work up again.\n".encode())
    finally:
        os._exit(128 + number)
