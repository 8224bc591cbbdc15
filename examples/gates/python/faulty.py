"""A faulty gate: a label looks at the fence, and writes the auth in a later step."""

from collections.abc import Generator

import sound
from fencegate import serve


class Gate(sound.Gate):
    def label(self, attempt: str, generation: int, hash: str, label: str) -> Generator[None, None, str]:
        record = self.records.get((attempt, generation))
        if not record or record["status"] != "open" or label != "yes" or hash != record["hash"]:
            return "reject"
        yield  # a seal can get in here
        if record["auths"]:
            return "duplicate"
        record["auths"] += 1
        return "accept"


if __name__ == "__main__":
    serve(Gate)
