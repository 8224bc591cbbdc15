"""A service on an asyncpg pool, and its gate. The fix is a row lock."""

import os
import sys

import asyncpg  # type: ignore[import-untyped]
from fencegate import serve

LOCK = "FOR UPDATE" if "--fixed" in sys.argv else ""


class Jobs:
    def __init__(self, pool: asyncpg.Pool) -> None:
        self.pool = pool

    async def start(self, job: str, number: int, error: str) -> None:
        await self.pool.execute(
            "INSERT INTO runs (job, number, error) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", job, number, error
        )

    async def approve(self, job: str, number: int, error: str) -> str:
        async with self.pool.acquire() as db, db.transaction():
            run = await db.fetchrow(f"SELECT * FROM runs WHERE job = $1 AND number = $2 {LOCK}", job, number)
            if run is None or run["status"] != "open" or run["error"] != error:
                return "reject"
            added = await db.fetchval(
                "INSERT INTO approvals (run_id) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id", run["id"]
            )
            return "accept" if added else "duplicate"

    async def cancel(self, job: str, number: int) -> int:
        async with self.pool.acquire() as db, db.transaction():
            run_id = await db.fetchval(
                """INSERT INTO runs (job, number, status) VALUES ($1, $2, 'sealed')
                   ON CONFLICT (job, number) DO UPDATE SET status = 'sealed', updated_at = now() RETURNING id""",
                job,
                number,
            )
            return int(await db.fetchval("SELECT count(*) FROM approvals WHERE run_id = $1", run_id))

    async def status(self, job: str, number: int) -> dict[str, object]:
        row = await self.pool.fetchrow(
            """SELECT status, (SELECT count(*) FROM approvals WHERE run_id = runs.id) AS auths
               FROM runs WHERE job = $1 AND number = $2""",
            job,
            number,
        )
        return dict(row or {"status": "absent", "auths": 0})


class Gate:
    def __init__(self, jobs: Jobs) -> None:
        self.jobs = jobs

    async def open(self, attempt: str, generation: int, hash: str) -> None:
        await self.jobs.start(attempt, generation, hash)

    async def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        return await self.jobs.approve(attempt, generation, hash) if label == "yes" else "reject"

    async def seal(self, attempt: str, generation: int) -> int:
        return await self.jobs.cancel(attempt, generation)

    async def read(self, attempt: str, generation: int) -> dict[str, object]:
        return await self.jobs.status(attempt, generation)


async def connect() -> Gate:
    return Gate(Jobs(await asyncpg.create_pool(os.environ["DATABASE_URL"], min_size=1)))


serve(connect)
