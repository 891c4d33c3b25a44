"""Prefect takes seconds to build an empty database, so an installation keeps one, beside its compiled code."""

import asyncio
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

import prefect
from prefect.server.database import provide_database_interface

_BLANK = Path(__file__).parent / "__pycache__" / f"prefect-{prefect.__version__}.db"


def provide_database(home: Path) -> None:
    """Before the server starts. Wherever this fails, the server builds the database itself."""
    database = home / "prefect.db"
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
