"""Services on PostgreSQL in which time decides something, and their gates. The first flag names one."""

import os
import sys
import time
from datetime import UTC, datetime, timedelta
from typing import Any

from fencegate import Failed, serve
from sqlalchemy import create_engine

CASE = sys.argv[1].removeprefix("--")
FIXED = "--fixed" in sys.argv
RUN = "job = %s AND number = %s"
OPEN_RUN = RUN + " AND status = 'open' AND error = %s"
engine = create_engine(os.environ["DATABASE_URL"], isolation_level="AUTOCOMMIT")


class Runs:
    """It is sound as long as a sealed run is kept."""

    def execute(self, sql: str, *values: Any) -> Any:
        with engine.connect() as db:
            result = db.exec_driver_sql(sql, values)
            return result.first() if result.returns_rows else result.rowcount

    def open(self, attempt: str, generation: int, hash: str) -> None:
        insert = "INSERT INTO runs (job, number, error) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING"
        self.execute(insert, attempt, generation, hash)

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        approve = f"""UPDATE runs SET approvals = 1 FROM (SELECT id, approvals FROM runs WHERE {RUN} FOR UPDATE) old
                      WHERE runs.id = old.id AND status = 'open' AND error = %s RETURNING old.approvals"""
        before = self.execute(approve, attempt, generation, hash) if label == "yes" else None
        return "reject" if before is None else "duplicate" if before[0] else "accept"

    def seal(self, attempt: str, generation: int) -> int:
        seal = """INSERT INTO runs (job, number, status, sealed_epoch, sealed_text) VALUES (%s, %s, 'sealed', %s, %s)
                  ON CONFLICT (job, number) DO UPDATE
                  SET status = 'sealed', sealed_epoch = excluded.sealed_epoch, sealed_text = excluded.sealed_text
                  RETURNING approvals"""
        return int(self.execute(seal, attempt, generation, time.time(), datetime.now(UTC).isoformat())[0])

    def read(self, attempt: str, generation: int) -> dict[str, object]:
        row = self.execute(f"SELECT status, approvals FROM runs WHERE {RUN}", attempt, generation)
        return dict(zip(("status", "auths"), row or ("absent", 0)))


class Purging(Runs):
    """A job deletes old tombstones, and a late open then brings a run back. The fix is to keep them for longer."""

    def background(self) -> None:
        kept = timedelta(days=7) if FIXED else timedelta(seconds=5)
        old, limit = {
            "timestamp": ("sealed_at < now() - %s", kept),
            "date": ("sealed_on < CURRENT_DATE - %s", kept.days),  # With no days it lasts until midnight.
            "epoch": ("sealed_epoch < %s", time.time() - kept.total_seconds()),
            "text": ("sealed_text < %s", (datetime.now(UTC) - kept).isoformat()),
        }[CASE]
        self.execute(f"DELETE FROM runs WHERE status = 'sealed' AND {old}", limit)


class PurgingByNight(Runs):
    """The job deletes every tombstone, however young, but only in one hour of the night."""

    def background(self) -> None:
        self.execute("DELETE FROM runs WHERE status = 'sealed' AND extract(hour FROM now() AT TIME ZONE 'UTC') = 3")


class Leasing(Runs):
    """A label holds a lease, and a seal takes over once that has run out. The fix is for the write to test it again."""

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        while label == "yes":
            if lease := self.lease(attempt, generation, hash):
                return self.approve(*lease)
            if not self.execute(f"SELECT 1 FROM runs WHERE {OPEN_RUN}", attempt, generation, hash):
                break
            time.sleep(0.05)
        return "reject"

    def lease(self, attempt: str, generation: int, hash: str) -> Any:
        take = (
            f"UPDATE unleased SET leased_until = now() + '30s' WHERE {OPEN_RUN} RETURNING id, approvals, leased_until"
        )
        return self.execute(take, attempt, generation, hash)

    def approve(self, run: int, approvals: int, until: datetime) -> str:
        ours = "status = 'open' AND leased_until = %s" if FIXED else "%s::timestamptz IS NOT NULL"
        if not self.execute(f"UPDATE runs SET approvals = 1, leased_until = NULL WHERE id = %s AND {ours}", run, until):
            raise Failed
        return "duplicate" if approvals else "accept"

    def seal(self, attempt: str, generation: int) -> int:
        self.execute(
            "INSERT INTO runs (job, number, status) VALUES (%s, %s, 'sealed') ON CONFLICT DO NOTHING",
            attempt,
            generation,
        )
        while not (row := self.take_over(attempt, generation)):
            time.sleep(0.05)
        return int(row[0])

    def take_over(self, attempt: str, generation: int) -> Any:
        return self.execute(
            f"UPDATE unleased SET status = 'sealed' WHERE {RUN} RETURNING approvals", attempt, generation
        )


class LeasingByOwnClock(Leasing):
    """The process reads the clock, and even looks at its lease once more before it writes."""

    def lease(self, attempt: str, generation: int, hash: str) -> Any:
        now = datetime.now(UTC)
        take = f"""UPDATE runs SET leased_until = %s WHERE {OPEN_RUN} AND coalesce(leased_until < %s, true)
                   RETURNING id, approvals, leased_until"""
        return self.execute(take, now + timedelta(seconds=30), attempt, generation, hash, now)

    def approve(self, run: int, approvals: int, until: datetime) -> str:
        if until < datetime.now(UTC):
            raise Failed
        return super().approve(run, approvals, until)

    def take_over(self, attempt: str, generation: int) -> Any:
        seal = (
            f"UPDATE runs SET status = 'sealed' WHERE {RUN} AND coalesce(leased_until < %s, true) RETURNING approvals"
        )
        return self.execute(seal, attempt, generation, datetime.now(UTC))


serve({"nightly": PurgingByNight, "lease": Leasing, "own-lease": LeasingByOwnClock}.get(CASE, Purging))
