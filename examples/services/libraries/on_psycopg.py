"""A service on psycopg 3, with a connection for each request, and its gate. The fix is a shared row lock."""

import os
import sys

import psycopg
from fencegate import serve
from psycopg.types.json import Jsonb

LOCK = "FOR SHARE" if "--fixed" in sys.argv else ""


def connect() -> psycopg.Connection:
    return psycopg.connect(os.environ["DATABASE_URL"])


def start(job: str, number: int, error: str) -> None:
    with connect() as db:
        db.execute(
            "INSERT INTO runs (job, number, error) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", (job, number, error)
        )


def approve(job: str, number: int, error: str) -> str:
    with connect() as db:
        run = db.execute(
            f"SELECT id FROM runs WHERE job = %s AND number = %s AND status = 'open' AND error = %s {LOCK}",
            (job, number, error),
        ).fetchone()
        if run is None:
            return "reject"
        try:
            with db.transaction():  # This is a savepoint.
                db.execute("INSERT INTO approvals (run_id, details) VALUES (%s, %s)", (run[0], Jsonb({"run": run[0]})))
        except psycopg.errors.UniqueViolation:
            return "duplicate"
        return "accept"


def cancel(job: str, number: int) -> int:
    with connect() as db:
        [(run_id,)] = db.execute(
            """INSERT INTO runs (job, number, status) VALUES (%s, %s, 'sealed')
               ON CONFLICT (job, number) DO UPDATE SET status = 'sealed', updated_at = now() RETURNING id""",
            (job, number),
        )
        return len(db.execute("SELECT id FROM approvals WHERE run_id = %s", (run_id,)).fetchall())


def status(job: str, number: int) -> tuple[str, int]:
    with connect() as db:
        return db.execute(
            """SELECT status, (SELECT count(*) FROM approvals WHERE run_id = runs.id)
               FROM runs WHERE job = %s AND number = %s""",
            (job, number),
        ).fetchone() or ("absent", 0)


class Gate:
    def open(self, attempt: str, generation: int, hash: str) -> None:
        start(attempt, generation, hash)

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        return approve(attempt, generation, hash) if label == "yes" else "reject"

    def seal(self, attempt: str, generation: int) -> int:
        return cancel(attempt, generation)

    def read(self, attempt: str, generation: int) -> dict[str, object]:
        return dict(zip(("status", "auths"), status(attempt, generation)))


serve(Gate)
