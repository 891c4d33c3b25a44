"""The private Prefect server's SQLite database."""

import asyncio
import sqlite3
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import prefect
from prefect.server.database import provide_database_interface
from prefect.server.database.configurations import AioSqliteConfiguration
from prefect.server.database.dependencies import set_database_config

# Prefect takes seconds to build an empty database, so an installation keeps one, beside its compiled code.
_BLANK = Path(__file__).parent / "__pycache__" / f"prefect-{prefect.__version__}.db"
_FILE_NAME = "prefect.db"


class _WritersTakeTurns(AioSqliteConfiguration):
    """Each transaction waits for SQLite's write lock before it reads anything.

    Most of Prefect's ask for the lock only at their first write. If another has written since they read, as each of the
    runner's polls does, SQLite refuses at once, and the request fails with status 503. Mere reading takes no turn.
    """

    @asynccontextmanager
    async def begin_transaction(self, session: Any, with_for_update: bool = False) -> AsyncGenerator[Any, None]:
        # Prefect's own switch would also reach a second session that is opened meanwhile, which would wait for this.
        async with session.begin() as transaction:
            connection = await session.connection()
            await connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield transaction


def prepare_database() -> None:
    """In the working folder, before the server starts. A full path could hold signs that mean something in a URL."""
    set_database_config(_WritersTakeTurns(connection_url=f"sqlite+aiosqlite:///{_FILE_NAME}"))
    _provide_blank(Path.cwd())


def _provide_blank(home: Path) -> None:
    """Wherever this fails, the server builds the database itself."""
    database = home / _FILE_NAME
    if any(home.glob(f"{database.name}*")):
        return
    with suppress(OSError, sqlite3.Error):
        if _BLANK.exists():
            _copy(_BLANK, database)
        else:
            asyncio.run(_migrate())
            _BLANK.parent.mkdir(exist_ok=True)
            _copy(database, _BLANK)


async def _migrate() -> None:
    interface = provide_database_interface()
    await interface.create_db()
    await (await interface.engine()).dispose()


def _copy(source: Path, target: Path) -> None:
    """It appears whole or not at all."""
    draft = target.with_name(f"draft-{uuid4()}")
    try:
        with closing(sqlite3.connect(source)) as connection:
            connection.execute("VACUUM INTO ?", [str(draft)])
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
