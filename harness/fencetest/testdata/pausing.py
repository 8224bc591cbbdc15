"""The sound example or the faulty one, with more pauses in a label: pausing.py PAUSES sound|racy"""

import pathlib
import sys
from collections.abc import Generator

sys.path.insert(0, str(pathlib.Path(__file__).parents[3] / "examples/gates/python"))

import faulty
import sound
from fencegate import serve

PAUSES = int(sys.argv[1])
RACY = sys.argv[2] == "racy"


class Gate(faulty.Gate):
    def label(self, attempt: str, generation: int, hash: str, label: str) -> Generator[None, None, str]:
        for _ in range(PAUSES - 1):
            if self.read(attempt, generation)["status"] != "open":
                return "reject"
            yield
        rest = faulty.Gate.label if RACY else sound.Gate.label
        return (yield from rest(self, attempt, generation, hash, label))


serve(Gate)
