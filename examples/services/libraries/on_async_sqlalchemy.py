"""A service on SQLAlchemy's asyncio layer, whose calls time out, and its gate. The first flag names the driver.

The fix is a row lock.
"""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator
from typing import Any

from fencegate import Failed, serve
from sqlalchemy import Column, Integer, MetaData, Table, Text, make_url
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

runs = Table(
    "runs",
    MetaData(),
    Column("id", Integer, primary_key=True),
    Column("job", Text),
    Column("number", Integer),
    Column("error", Text),
    Column("status", Text),
    Column("approvals", Integer),
)


def find(job: str, number: int) -> Any:
    return runs.select().filter_by(job=job, number=number)


class Gate:
    def __init__(self) -> None:
        driver = "postgresql+" + sys.argv[1].removeprefix("--")
        self.engine = create_async_engine(make_url(os.environ["DATABASE_URL"]).set(drivername=driver))

    @contextlib.asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        try:
            async with asyncio.timeout(5), self.engine.begin() as db:
                yield db
        except TimeoutError:
            raise Failed from None

    async def open(self, attempt: str, generation: int, hash: str) -> None:
        async with self.engine.begin() as db:
            await db.execute(insert(runs).values(job=attempt, number=generation, error=hash).on_conflict_do_nothing())

    async def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        query = find(attempt, generation).filter_by(status="open", error=hash)
        async with self.transaction() as db:
            run = (await db.execute(query.with_for_update() if "--fixed" in sys.argv else query)).first()
            if not run or label != "yes":
                return "reject"
            await db.execute(runs.update().filter_by(id=run.id).values(approvals=1))
            return "duplicate" if run.approvals else "accept"

    async def seal(self, attempt: str, generation: int) -> Any:
        add = insert(runs).values(job=attempt, number=generation, status="sealed")
        seal = add.on_conflict_do_update(index_elements=["job", "number"], set_={"status": "sealed"})
        async with self.transaction() as db:
            return await db.scalar(seal.returning(runs.c.approvals))

    async def read(self, attempt: str, generation: int) -> dict[str, Any]:
        async with self.engine.connect() as db:
            run = (await db.execute(find(attempt, generation))).first()
        return {"status": run.status, "auths": run.approvals} if run else {"status": "absent", "auths": 0}


serve(Gate)
