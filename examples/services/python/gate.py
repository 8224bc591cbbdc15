"""fencesim check --store postgres --setup 'python3 jobs.py' --gate 'python3 gate.py [--fixed]'"""

import os
import sys

from fencegate import serve
from jobs import FixedJobs, Jobs
from sqlalchemy import create_engine

engine = create_engine(os.environ["DATABASE_URL"])
jobs = FixedJobs(engine) if "--fixed" in sys.argv else Jobs(engine)


class Gate:
    def open(self, attempt: str, generation: int, hash: str) -> None:
        jobs.start(attempt, generation, hash)

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        return jobs.approve(attempt, generation, hash) if label == "yes" else "reject"

    def seal(self, attempt: str, generation: int) -> int:
        return jobs.cancel(attempt, generation)

    def read(self, attempt: str, generation: int) -> dict[str, object]:
        status, auths = jobs.status(attempt, generation)
        return {"status": status, "auths": auths}


serve(Gate)
