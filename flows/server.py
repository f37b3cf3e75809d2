"""A Prefect server of our own, for users who have none.

It runs in a thread, so it shares the flow's imports and cannot outlive the command, however that ends.
"""

import asyncio
import gc
import os
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from polarcore.engine.processes import LOOPBACK
from polarcore.errors import PolarcoreError

from .environment import log_to
from .history import History

if TYPE_CHECKING:
    from uvicorn import Server


_PARTING_SECONDS = 5


def users_server() -> str | None:
    """The server that the user has named. A profile does not count: nothing leaves the machine unasked."""
    return os.environ.get("PREFECT_API_URL") or None


@contextmanager
def passing_server(out: Path, log_file: Path) -> Iterator[None]:
    """Serve one command, into the history that `schedule` shows. Prefect must not have been imported yet."""
    listener, history = socket.create_server((LOOPBACK, 0)), History.of(out)
    _configure(listener, history)
    os.environ.update(PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false", PREFECT_SERVER_UI_ENABLED="false")
    server, thread = _serve(listener, history, log_file, ephemeral=True)
    try:
        yield
    finally:  # Task runs and logs travel in the background, and the server writes them down as it ends.
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker

        APILogWorker.drain_all(timeout=_PARTING_SECONDS)
        EventsWorker.drain_all(timeout=_PARTING_SECONDS)
        server.should_exit = True
        thread.join(_PARTING_SECONDS)


def start_lasting_server(out: Path, port: int, log_file: Path) -> str:
    """Serve with the UI and the scheduler, keeping the history in the output folder. Says how to reach the UI."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = f"port {port} cannot be used: {os.strerror(error.errno or 0)}"
        raise PolarcoreError(
            f"{cause}. Choose another with --port, or set PREFECT_API_URL to use that server"
        ) from None
    address = _configure(listener, history := History.of(out))
    os.environ.update(
        PREFECT_SERVER_UI_API_URL=f"{address}/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(history.folder / "ui"),
        # Whoever can use the API can run commands, so other sites' pages in the user's browser must not.
        PREFECT_SERVER_CORS_ALLOWED_ORIGINS=address,
        PREFECT_SERVER_CSRF_PROTECTION_ENABLED="true",
        PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS="20",
    )
    _serve(listener, history, log_file, ephemeral=False)
    return f"{address} (the password is in {history.password_file})"


def _configure(listener: socket.socket, history: History) -> str:
    """Point Prefect, here and in child processes, at our server and away from the user's own settings and data."""
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    for name in [name for name in os.environ if name.startswith("PREFECT_") and ("DATABASE" in name or "KEY" in name)]:
        del os.environ[name]
    os.environ.update(PREFECT_API_URL=f"{address}/api", PREFECT_HOME=str(history.folder))
    os.environ.update(dict.fromkeys(("PREFECT_SERVER_API_AUTH_STRING", "PREFECT_API_AUTH_STRING"), history.password()))
    _bypass_proxies()
    return address


def _bypass_proxies() -> None:
    """Prefect's client sets up every proxy that is named, even for a host that needs none, and fails on SOCKS."""
    for name in [name for name, value in os.environ.items() if name.upper().endswith("_PROXY") and "socks" in value]:
        del os.environ[name]
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), LOOPBACK, "localhost"]))


def _serve(
    listener: socket.socket, history: History, log_file: Path, *, ephemeral: bool
) -> tuple["Server", threading.Thread]:
    gc.disable()  # Collecting while these imports build their million objects takes a third of their time.
    sys.setswitchinterval(0.001)  # Dask's scheduler shares this process, and would wait 5 ms at every turn.
    from prefect.server.api.server import create_app
    from starlette.middleware.trustedhost import TrustedHostMiddleware
    from uvicorn import Config, Server

    app = create_app(ephemeral=ephemeral)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    log_to(log_file)
    server = Server(Config(app, log_config=None, access_log=False, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=asyncio.run, args=(server.serve([listener]),), name="prefect-server", daemon=True)
    with history.opening():
        thread.start()
        while not server.started:
            if not thread.is_alive():
                raise PolarcoreError(f"Prefect's server did not start; see {log_file}. Its history is {history.folder}")
            time.sleep(0.01)
    gc.freeze()
    gc.enable()
    return server, thread


def check_users_server(log_file: Path) -> None:
    """Fail early, and plainly, if the user's server does not answer."""
    if urlsplit(users_server() or "").hostname in (LOOPBACK, "localhost"):
        _bypass_proxies()
    from prefect import get_client
    from prefect.logging.configuration import setup_logging

    setup_logging()
    log_to(log_file)
    try:
        with get_client(sync_client=True) as client:
            error = client.api_healthcheck()
    except (ImportError, ValueError) as cause:
        raise PolarcoreError(f"the proxy in the environment cannot be used for {users_server()}: {cause}") from None
    if error:
        raise PolarcoreError(
            f"no Prefect server answers at PREFECT_API_URL={users_server()} ({error}). "
            "Start it, or unset the variable to let polarcore run its own"
        )
