"""A Prefect server of our own, for users who have none.

It runs in a thread, so it shares the flow's imports and cannot outlive the command, however that ends.
"""

import asyncio
import gc
import os
import socket
import threading
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from polarcore.errors import PolarcoreError
from polarcore.stages.workers import LOOPBACK

from .environment import log_to

_STATE_FOLDER = ".prefect"


def users_server() -> str | None:
    """The server that the user has named. A profile does not count: nothing leaves the machine unasked."""
    return os.environ.get("PREFECT_API_URL") or None


def start_passing_server(out: Path, log_file: Path) -> None:
    """Serve one command from memory. Prefect must not have been imported yet."""
    listener = socket.create_server((LOOPBACK, 0))
    _configure(listener, out, "sqlite+aiosqlite:///:memory:")
    os.environ.update(
        PREFECT_SERVER_DATABASE_MIGRATE_ON_START="false",
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START="false",
        PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION="false",
        PREFECT_SERVER_UI_ENABLED="false",
    )
    _serve(listener, log_file, ephemeral=True, prepare=_create_tables)


def start_lasting_server(out: Path, port: int, log_file: Path) -> str:
    """Serve with the UI and the scheduler, keeping the history in the output folder. Returns the UI's address."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = f"port {port} cannot be used: {os.strerror(error.errno or 0)}"
        raise PolarcoreError(
            f"{cause}. Choose another with --port, or set PREFECT_API_URL to use that server"
        ) from None
    address = _configure(listener, out, database=None)
    os.environ.update(
        PREFECT_SERVER_UI_API_URL=f"{address}/api",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(out / _STATE_FOLDER / "ui"),
        # Whoever can use the API can run commands, so other sites' pages in the user's browser must not.
        PREFECT_SERVER_CORS_ALLOWED_ORIGINS=address,
        PREFECT_SERVER_CSRF_PROTECTION_ENABLED="true",
        PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS="20",
    )
    _serve(listener, log_file, ephemeral=False)
    return address


def _configure(listener: socket.socket, out: Path, database: str | None) -> str:
    """Point Prefect, here and in child processes, at our server and away from the user's own settings and data."""
    address = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
    for name in [name for name in os.environ if name.startswith("PREFECT_") and "DATABASE" in name]:
        del os.environ[name]
    (out / _STATE_FOLDER).mkdir(parents=True, exist_ok=True)
    os.environ.update(PREFECT_API_URL=f"{address}/api", PREFECT_HOME=str(out / _STATE_FOLDER))
    if database:
        os.environ["PREFECT_SERVER_DATABASE_CONNECTION_URL"] = database
    for name in ("NO_PROXY", "no_proxy"):
        os.environ[name] = ",".join(filter(None, [os.environ.get(name), LOOPBACK]))
    return address


def _serve(
    listener: socket.socket, log_file: Path, *, ephemeral: bool, prepare: Callable[[], Awaitable[None]] | None = None
) -> None:
    gc.disable()  # Collecting while these imports build their million objects takes a third of their time.
    import uvicorn
    from prefect.server.api.server import create_app
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    app = create_app(ephemeral=ephemeral)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"])
    log_to(log_file)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False))

    async def serve() -> None:
        if prepare:
            await prepare()
        await server.serve([listener])

    thread = threading.Thread(target=asyncio.run, args=(serve(),), name="prefect-server", daemon=True)
    thread.start()
    while not server.started:
        if not thread.is_alive():
            raise PolarcoreError(f"Prefect's server did not start; see {log_file}")
        time.sleep(0.01)
    gc.freeze()
    gc.enable()


async def _create_tables() -> None:
    """Make the current schema directly. Reaching it through every past migration takes four seconds."""
    from prefect.server.database import orm_models, provide_database_interface
    from sqlalchemy.schema import CreateIndex, CreateTable

    engine = await provide_database_interface().engine()
    async with engine.begin() as connection:
        for table in orm_models.Base.metadata.tables.values():
            await connection.execute(CreateTable(table))
            for index in table.indexes:
                if index.unique:  # Upserts need these. The others only speed up tables far larger than ours.
                    await connection.execute(CreateIndex(index, if_not_exists=True))


def check_users_server(log_file: Path) -> None:
    """Fail early, and plainly, if the user's server does not answer."""
    from prefect import get_client
    from prefect.logging.configuration import setup_logging

    setup_logging()
    log_to(log_file)
    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            raise PolarcoreError(
                f"no Prefect server answers at PREFECT_API_URL={users_server()} ({error}). "
                "Start it, or unset the variable to let polarcore run its own"
            )
