"""A service on redis-py with a socket_timeout, and its gate. Each flag adds a fault that only such a timeout brings out."""

import contextlib
import os
import sys
from typing import Any

import redis
from fencegate import serve

FAULT = "" if "--fixed" in sys.argv else sys.argv[-1]

# This constructor, unlike from_url, tries a command three more times after a timeout.
db: Any = redis.Redis(
    os.environ["REDIS_HOST"], int(os.environ["REDIS_PORT"]), socket_timeout=0.5, decode_responses=True
)
approve_if_open = db.register_script("""
    if redis.call("HGET", KEYS[1], "error") ~= ARGV[1] or redis.call("HGET", KEYS[1], "sealed") then return -1 end
    return redis.call("HSETNX", KEYS[1], "approvals", 1)""")
count_if_open = db.register_script("""
    if redis.call("HGET", KEYS[1], "error") ~= ARGV[1] or redis.call("HGET", KEYS[1], "sealed") then return -1 end
    return redis.call("HINCRBY", KEYS[1], "approvals", 1)""")


def approve(key: str, error: str) -> Any:
    if FAULT == "--counts":
        return count_if_open(keys=[key], args=[error])
    try:
        return approve_if_open(keys=[key], args=[error])
    except redis.TimeoutError:
        if FAULT != "--falls-back":
            raise
        return db.hsetnx(key, "approvals", 1)


class Gate:
    def open(self, attempt: str, generation: int, hash: str) -> None:
        db.hsetnx(f"{attempt}:{generation}", "error", hash)

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        added = approve(f"{attempt}:{generation}", hash) if label == "yes" else -1
        return {-1: "reject", 0: "duplicate"}.get(added, "accept")

    def seal(self, attempt: str, generation: int) -> Any:
        with contextlib.suppress(*[redis.TimeoutError] * (FAULT == "--swallows")):
            db.hset(f"{attempt}:{generation}", "sealed", 1)
        return self.read(attempt, generation)["auths"]

    def read(self, attempt: str, generation: int) -> dict[str, object]:
        run = db.hgetall(f"{attempt}:{generation}")
        status = "sealed" if "sealed" in run else "open" if run else "absent"
        return {"status": status, "auths": int(run.get("approvals", 0))}


serve(Gate)
