"""A job service on SQLAlchemy and PostgreSQL, with a race and its fix. It knows nothing of fencesim.

Run this file to create its tables.
"""

import os
from datetime import datetime
from uuid import UUID, uuid4

from sqlalchemy import Engine, ForeignKey, Select, UniqueConstraint, create_engine, func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, sessionmaker


class Base(DeclarativeBase):
    id: Mapped[UUID] = mapped_column(primary_key=True, default=uuid4)
    created_at: Mapped[datetime] = mapped_column(server_default=func.now())


class Run(Base):
    __tablename__ = "runs"
    __table_args__ = (UniqueConstraint("job", "number"),)
    job: Mapped[str]
    number: Mapped[int]
    error: Mapped[str | None]
    cancelled: Mapped[bool] = mapped_column(default=False)


class Approval(Base):
    __tablename__ = "approvals"
    run_id: Mapped[UUID] = mapped_column(ForeignKey("runs.id"), unique=True)


class Jobs:
    """A failed run is retried once a reviewer approves its error, unless it was cancelled first."""

    def __init__(self, engine: Engine) -> None:
        self.transaction = sessionmaker(engine).begin

    def start(self, job: str, number: int, error: str) -> None:
        with self.transaction() as session:
            session.execute(insert(Run).values(job=job, number=number, error=error).on_conflict_do_nothing())

    def approve(self, job: str, number: int, error: str) -> str:
        with self.transaction() as session:
            run = session.scalar(self.run_to_approve(job, number))
            if run is None or run.cancelled or run.error != error:
                return "reject"
            approval = insert(Approval).values(run_id=run.id).on_conflict_do_nothing().returning(Approval.id)
            return "accept" if session.scalar(approval) else "duplicate"

    def run_to_approve(self, job: str, number: int) -> Select[Run]:
        # The race: this locks nothing, so a cancel can count no approval just before one is inserted.
        return select(Run).filter_by(job=job, number=number)

    def cancel(self, job: str, number: int) -> int:
        """Returns the number of approvals, which must never change again."""
        with self.transaction() as session:
            tombstone = insert(Run).values(job=job, number=number, cancelled=True)
            upsert = tombstone.on_conflict_do_update(index_elements=["job", "number"], set_={"cancelled": True})
            run_id = session.scalar(upsert.returning(Run.id))
            return session.query(Approval).filter_by(run_id=run_id).count()

    def status(self, job: str, number: int) -> tuple[str, int]:
        query = select(Run.cancelled, func.count(Approval.id)).outerjoin(Approval).group_by(Run.id)
        with self.transaction() as session:
            row = session.execute(query.where(Run.job == job, Run.number == number)).first()
        if row is None:
            return "absent", 0
        return "sealed" if row[0] else "open", row[1]


class FixedJobs(Jobs):
    def run_to_approve(self, job: str, number: int) -> Select[Run]:
        # The fix: a cancel now waits until the approval is committed, and counts it.
        return super().run_to_approve(job, number).with_for_update()


if __name__ == "__main__":
    Base.metadata.create_all(create_engine(os.environ["DATABASE_URL"]))
