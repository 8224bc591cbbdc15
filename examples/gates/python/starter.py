"""A gate to start from. Check it with: fencesim check --gate 'python3 FILE'

Replace Jobs with your own code. If that uses a database, add --store postgres or --store redis, and
connect to DATABASE_URL or REDIS_URL. Never point a gate at data that you need.
"""

from fencegate import serve

Run = tuple[str, int]


class Jobs:
    """A stand-in with the usual race: a cancel can come between approve's look and its write."""

    def __init__(self) -> None:
        self.errors: dict[Run, str] = {}
        self.cancelled: set[Run] = set()
        self.approved: set[Run] = set()

    def approve(self, run: Run, error: str) -> bool:
        if run in self.cancelled or self.errors.get(run) != error:
            return False
        self.approved.add(run)
        return True


class Gate:
    """An attempt is a job's id, and a generation is the number of one try of that job."""

    def __init__(self) -> None:
        self.jobs = Jobs()

    def open(self, attempt: str, generation: int, hash: str) -> None:
        """Start a try. The hash names the error that it is about."""
        self.jobs.errors.setdefault((attempt, generation), hash)

    def label(self, attempt: str, generation: int, hash: str, label: str) -> str:
        """Take a "yes", "no" or "unknown", and return "accept", "duplicate" or "reject"."""
        return "accept" if label == "yes" and self.jobs.approve((attempt, generation), hash) else "reject"

    def seal(self, attempt: str, generation: int) -> int:
        """Close the try for good, and return how many approvals it has."""
        self.jobs.cancelled.add((attempt, generation))
        return int((attempt, generation) in self.jobs.approved)

    def read(self, attempt: str, generation: int) -> dict[str, object]:
        """Say where the try stands, and change nothing."""
        run = (attempt, generation)
        status = "sealed" if run in self.jobs.cancelled else "open" if run in self.jobs.errors else "absent"
        return {"status": status, "auths": int(run in self.jobs.approved)}

    def restart(self) -> None:
        """Forget what a crash would lose. With --store, delete this method."""


serve(Gate)
