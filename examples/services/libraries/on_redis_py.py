"""A service that keeps JSON in Redis through redis-py, and its gate. The fix is to WATCH what was read."""

import json
import os
import secrets
import sys
import time
from typing import Any

import redis
from fencegate import serve

FIXED = "--fixed" in sys.argv
db: Any = redis.Redis.from_url(os.environ["REDIS_URL"], decode_responses=True)
cancel_script = db.register_script("""
    local run = cjson.decode(redis.call("GET", KEYS[1]) or '{"approvals": 0}')
    if run.status ~= "sealed" then
        run.status = "sealed"
        redis.call("SET", KEYS[1], cjson.encode(run))
    end
    return run.approvals""")


def start(job: str, number: int, error: str) -> None:
    run = {"id": secrets.token_hex(8), "started": time.time(), "status": "open", "error": error, "approvals": 0}
    db.set(f"run:{job}:{number}", json.dumps(run), nx=True)


def approve(job: str, number: int, error: str) -> str:
    key = f"run:{job}:{number}"

    def attempt(pipe: Any) -> str:
        run = load(pipe if FIXED else db, key)
        if run["status"] != "open" or run["error"] != error:
            return "reject"
        if run["approvals"]:
            return "duplicate"
        pipe.multi()
        pipe.set(key, json.dumps(run | {"approvals": 1}))
        return "accept"

    return str(db.transaction(attempt, *([key] if FIXED else []), value_from_callable=True))


def load(client: Any, key: str) -> dict[str, Any]:
    return dict(json.loads(client.get(key) or '{"status": "absent", "approvals": 0}'))


class Gate:
    def open(self, attempt: str, generation: int, hash: str) -> None:
        start(attempt, generation, hash)

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        return approve(attempt, generation, hash) if label == "yes" else "reject"

    def seal(self, attempt: str, generation: int) -> int:
        return int(cancel_script(keys=[f"run:{attempt}:{generation}"]))

    def read(self, attempt: str, generation: int) -> dict[str, object]:
        run = load(db, f"run:{attempt}:{generation}")
        return {"status": run["status"], "auths": run["approvals"]}


serve(Gate)
