"""A sound gate: a label looks at the fence again in the step that writes the auth."""

from collections.abc import Generator
from typing import Any

from fencegate import serve


class Gate:
    def __init__(self) -> None:
        self.records: dict[tuple[str, int], dict[str, Any]] = {}

    def open(self, attempt: str, generation: int, hash: str) -> None:
        self.records.setdefault((attempt, generation), {"status": "open", "auths": 0, "hash": hash})

    def label(self, attempt: str, generation: int, hash: str, label: str) -> Generator[None, None, str]:
        record = self.records.get((attempt, generation))
        if not record or record["status"] != "open" or label != "yes" or hash != record["hash"]:
            return "reject"
        yield  # another request can get in here
        if record["status"] != "open":
            return "reject"
        if record["auths"]:
            return "duplicate"
        record["auths"] += 1
        return "accept"

    def seal(self, attempt: str, generation: int) -> int:
        record = self.records.setdefault((attempt, generation), {"status": "sealed", "auths": 0})
        record.update(status="sealed", hash=None)
        return int(record["auths"])

    def read(self, attempt: str, generation: int) -> dict[str, Any]:
        record = self.records.get((attempt, generation), {"status": "absent", "auths": 0})
        return {"status": record["status"], "auths": record["auths"]}

    def restart(self) -> None:
        """The records stand for a database, so a restart loses nothing."""


if __name__ == "__main__":
    serve(Gate)
