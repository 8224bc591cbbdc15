"""The sound example or the faulty one, with more pauses in a label: pausing.py PAUSES sound|racy"""

import pathlib
import sys

sys.path.insert(0, str(pathlib.Path(__file__).parents[3] / "examples/gates/python"))

import faulty
import sound
from fencegate import serve

PAUSES = int(sys.argv[1])


class Gate(faulty.Gate if sys.argv[2] == "racy" else sound.Gate):
    def label(self, attempt, generation, hash, label):
        for _ in range(PAUSES - 1):
            if self.read(attempt, generation)["status"] != "open":
                return "reject"
            yield
        return (yield from super().label(attempt, generation, hash, label))


serve(Gate)
