"""An async gate on a client that is not."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))
import fencegate
import redis

db = redis.Redis.from_url(os.environ["REDIS_URL"])


class Gate:
    async def open(self, *_: object) -> None:
        db.set("run", "open")

    async def label(self, *_: object) -> str:
        return "reject"

    async def seal(self, *_: object) -> int:
        return 0

    async def read(self, *_: object) -> dict[str, object]:
        return {"status": "open" if db.exists("run") else "absent", "auths": 0}


fencegate.serve(Gate)
