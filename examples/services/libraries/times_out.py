"""A label that gives up on a slow write and lets go of its lock, so the write can land after a seal.

The fix is for the write to test the run again. With asyncpg none is needed, as it waits for a cancelled statement.
"""

import asyncio
import contextlib
import os
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

import anyio
import asyncpg  # type: ignore[import-untyped]
import redis.asyncio
from fencegate import Failed, serve

APPROVE = """if ARGV[1] == "False" or redis.call("HGET", "run", "status") == "open" then
    redis.call("HSET", "run", "approvals", 1)
end"""

Work = Callable[[], Coroutine[Any, Any, None]]


async def by_wait_for(work: Work) -> None:
    await asyncio.wait_for(work(), 5)


async def by_race(work: Work) -> None:
    """The work races with a short sleep in another task."""
    task = asyncio.create_task(work())
    sleep = asyncio.create_task(asyncio.sleep(0.5))
    await asyncio.wait([task, sleep], return_when=asyncio.FIRST_COMPLETED)
    sleep.cancel()
    if task.cancel():
        await asyncio.wait([task])
        raise TimeoutError


async def by_watchdog(work: Work) -> None:
    """The watchdog only starts once the work has sent its statement."""

    async def watch() -> None:
        await asyncio.sleep(5)
        raise TimeoutError

    try:
        async with asyncio.TaskGroup() as group:
            watchdog = group.create_task(watch())
            await work()
            watchdog.cancel()
    except Exception as error:
        raise TimeoutError from error


async def by_anyio(work: Work) -> None:
    """Its timer needs a running loop, and looks at the clock again."""
    with anyio.fail_after(0.5):
        await work()


async def by_client(work: Work) -> None:
    """The client has a socket_timeout."""
    await work()


LIMITS = {"--race": by_race, "--watchdog": by_watchdog, "--anyio": by_anyio, "--by-client": by_client}
LIMIT = next((LIMITS[flag] for flag in sys.argv if flag in LIMITS), by_wait_for)


class OnRedis:
    def __init__(self) -> None:
        timeout = 2 if LIMIT is by_client else None
        self.db: Any = redis.asyncio.from_url(os.environ["REDIS_URL"], decode_responses=True, socket_timeout=timeout)

    async def lock(self) -> Any:
        return await self.db.setnx("lock", 1)

    async def unlock(self) -> None:
        await self.db.delete("lock")

    async def open(self) -> None:
        await self.db.hsetnx("run", "status", "open")

    async def approve(self) -> None:
        await self.db.eval(APPROVE, 0, str("--fixed" in sys.argv))

    async def seal(self) -> None:
        await self.db.hset("run", "status", "sealed")

    async def read(self) -> Any:
        return await self.db.hgetall("run")


class OnPostgres:
    def __init__(self, pool: Any) -> None:
        self.db = pool

    async def lock(self) -> Any:
        return await self.db.fetch(
            "INSERT INTO runs (job, number) VALUES ('lock', 0) ON CONFLICT DO NOTHING RETURNING 1"
        )

    async def unlock(self) -> None:
        await self.db.execute("DELETE FROM runs WHERE job = 'lock'")

    async def open(self) -> None:
        await self.db.execute("INSERT INTO runs (job, number) VALUES ('run', 1) ON CONFLICT DO NOTHING")

    async def approve(self) -> None:
        await self.db.execute("UPDATE runs SET approvals = $1 WHERE job = 'run'", 1)

    async def seal(self) -> None:
        await self.db.execute("UPDATE runs SET status = 'sealed' WHERE job = 'run'")

    async def read(self) -> Any:
        return await self.db.fetchrow("SELECT status, approvals FROM runs WHERE job = 'run'") or {}


class Gate:
    def __init__(self, runs: OnRedis | OnPostgres) -> None:
        self.runs = runs

    @contextlib.asynccontextmanager
    async def locked(self) -> AsyncIterator[None]:
        while not await self.runs.lock():
            await asyncio.sleep(0.05)
        try:
            yield
        finally:
            await self.runs.unlock()

    async def open(self, *_: object) -> None:
        await self.runs.open()

    async def label(self, *_: object) -> str:
        async with self.locked():
            run = await self.read()
            if run["status"] != "open":
                return "reject"
            try:
                await LIMIT(self.runs.approve)
            except TimeoutError:
                raise Failed from None
            return "duplicate" if run["auths"] else "accept"

    async def seal(self, *_: object) -> Any:
        async with self.locked():
            await self.runs.seal()
            return (await self.read())["auths"]

    async def read(self, *_: object) -> dict[str, Any]:
        run = await self.runs.read()
        return {"status": run.get("status", "absent"), "auths": int(run.get("approvals", 0))}


async def new_gate() -> Gate:
    if "REDIS_URL" in os.environ:
        return Gate(OnRedis())
    return Gate(OnPostgres(await asyncpg.create_pool(os.environ["DATABASE_URL"], min_size=1)))


serve(new_gate)
