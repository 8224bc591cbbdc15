"""Prints the benchmark's Paxos as a Promela model with the same states.

    python3 paxos.py 4 > paxos.pml

The model is tuned for Spin: one process, one d_step per step, bit fields for everything, and no
step for a delivery that changes nothing. A vote is one number, 2 * (ballot - 1) + value, or 0 for none.
"""

import sys

ACCEPTORS = range(3)
VALUES = (1, 2)
BALLOTS = range(1, int(sys.argv[1]) + 1)
# A leader is idle, or collects promises, or has proposed the value that is its phase less COLLECTING.
IDLE, COLLECTING = 0, 1


def declare(name: str, largest: int) -> None:
    print(f"unsigned {name} : {largest.bit_length()};")


def step(guard: str, *effects: str) -> None:
    print(f":: d_step {{ {guard} -> {'; '.join(effects)} }}")


def leader(b: int) -> None:
    step(f"phase{b} == {IDLE}", f"phase{b} = {COLLECTING}")
    quorum = f"(heard{b} & (heard{b} - 1))"
    for value in VALUES:
        free = f"(latest{b} == 0 || latest{b} % 2 == {value % 2})"
        step(
            f"phase{b} == {COLLECTING} && {quorum} && {free}",
            f"phase{b} = {COLLECTING + value}",
            f"heard{b} = 0",
            f"latest{b} = 0",
        )
    for a in ACCEPTORS:
        vote = f"promise{b}_{a} - 1"
        step(
            f"phase{b} == {COLLECTING} && promise{b}_{a} && !(heard{b} & {1 << a})",
            f"heard{b} = heard{b} | {1 << a}",
            f"latest{b} = ({vote} > latest{b} -> {vote} : latest{b})",
        )


def acceptor(a: int, b: int) -> None:
    step(f"phase{b} != {IDLE} && promised{a} < {b}", f"promised{a} = {b}", f"promise{b}_{a} = voted{a} + 1")
    value = f"phase{b} - {COLLECTING}"
    step(
        f"phase{b} > {COLLECTING} && promised{a} <= {b} && voted{a} <= {2 * (b - 1)}",
        f"promised{a} = {b}",
        f"voted{a} = {2 * (b - 1)} + {value}",
        f"votes{b}++",
        f"if :: votes{b} == 2 -> assert(chosen == 0 || chosen == {value}); chosen = {value} :: else fi",
    )


def main() -> None:
    declare("chosen", max(VALUES))
    for a in ACCEPTORS:
        declare(f"promised{a}", len(BALLOTS))
        declare(f"voted{a}", 2 * len(BALLOTS))
    for b in BALLOTS:
        declare(f"phase{b}", COLLECTING + max(VALUES))
        declare(f"heard{b}", 7)
        declare(f"latest{b}", 2 * b)
        declare(f"votes{b}", len(ACCEPTORS))
        for a in ACCEPTORS:
            declare(f"promise{b}_{a}", 2 * b - 1)  # the vote in it plus 1, or 0 if it was not sent
    print("active proctype paxos() { end: do")
    for b in BALLOTS:
        leader(b)
        for a in ACCEPTORS:
            acceptor(a, b)
    print("od }")


main()
