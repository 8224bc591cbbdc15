"""A service behind redis-py's own lock, which spins on SET NX PX, and its gate.

A call that stalls loses the lock and writes all the same. The fix is for the write to test the run again.
"""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

import redis
from fencegate import serve

db: Any = redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
approve_if_open = db.register_script("""
    if redis.call("HEXISTS", KEYS[1], "sealed") == 1 then return -1 end
    return redis.call("HSETNX", KEYS[1], "approved", 1)""")


@contextlib.contextmanager
def locked(key: str) -> Iterator[str]:
    with contextlib.suppress(redis.exceptions.LockNotOwnedError), db.lock(f"lock:{key}", timeout=30):
        yield key


class Gate:
    def open(self, attempt: str, generation: int, hash: str) -> None:
        db.hsetnx(f"{attempt}:{generation}", "error", hash)

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        added = -1
        with locked(f"{attempt}:{generation}") as key:
            if label == "yes" and db.hmget(key, "error", "sealed") == [hash, None]:
                added = approve_if_open(keys=[key]) if "--fixed" in sys.argv else db.hsetnx(key, "approved", 1)
        return {-1: "reject", 0: "duplicate", 1: "accept"}[added]

    def seal(self, attempt: str, generation: int) -> int:
        with locked(f"{attempt}:{generation}") as key:
            _, approved = db.pipeline().hset(key, "sealed", 1).hexists(key, "approved").execute()
        return int(approved)

    def read(self, attempt: str, generation: int) -> dict[str, object]:
        run = db.hgetall(f"{attempt}:{generation}")
        return {"status": "sealed" if "sealed" in run else "open" if run else "absent", "auths": int("approved" in run)}


serve(Gate)
