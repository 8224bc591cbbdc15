"""A service whose lock is held by a connection of its own, and whose server limits how long anyone waits or idles.

With --lock or --statement, a call that has waited too long goes on without the lock. The fix gives up.
With --idle or --session, the server takes the lock from a slow call. The fix works on the connection that holds it.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from fencegate import serve

URL = os.environ["DATABASE_URL"]
MODE = sys.argv[1]
FIXED = "--fixed" in sys.argv
OPTIONS = {
    "--lock": "",
    "--statement": "-c statement_timeout=500",
    "--idle": "-c idle_in_transaction_session_timeout=1min",
    "--session": "-c idle_session_timeout=2h",
}


@contextmanager
def locked(number: int) -> Iterator[psycopg.Connection]:
    with psycopg.connect(URL, options=OPTIONS[MODE], autocommit=MODE == "--session") as holder:
        if MODE == "--lock":
            holder.execute("SET LOCAL lock_timeout = '3s'")
        function = "pg_advisory_lock" if MODE == "--session" else "pg_advisory_xact_lock"
        try:
            holder.execute(f"SELECT {function}(%s)", (number,))
        except (psycopg.errors.LockNotAvailable, psycopg.errors.QueryCanceled):
            if FIXED:
                raise
            holder.rollback()
        if FIXED:
            yield holder
            return
        with psycopg.connect(URL, autocommit=True) as db:
            yield db


class Gate:
    def open(self, attempt: str, generation: int, hash: str) -> None:
        with psycopg.connect(URL, autocommit=True) as db:
            db.execute(
                "INSERT INTO runs (job, number, error) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
                (attempt, generation, hash),
            )

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        with locked(generation) as db:
            run = db.execute(
                "SELECT id, approvals FROM runs WHERE job = %s AND number = %s AND status = 'open' AND error = %s",
                (attempt, generation, hash),
            ).fetchone()
            if run is None or label != "yes":
                return "reject"
            if run[1]:
                return "duplicate"
            db.execute("UPDATE runs SET approvals = 1 WHERE id = %s", (run[0],))
            return "accept"

    def seal(self, attempt: str, generation: int) -> int:
        with locked(generation) as db:
            [(approvals,)] = db.execute(
                """INSERT INTO runs (job, number, status) VALUES (%s, %s, 'sealed')
                   ON CONFLICT (job, number) DO UPDATE SET status = 'sealed' RETURNING approvals""",
                (attempt, generation),
            )
            return int(approvals)

    def read(self, attempt: str, generation: int) -> dict[str, object]:
        with psycopg.connect(URL, autocommit=True) as db:
            row = db.execute(
                "SELECT status, approvals FROM runs WHERE job = %s AND number = %s", (attempt, generation)
            ).fetchone()
        return dict(zip(("status", "auths"), row or ("absent", 0)))


serve(Gate)
