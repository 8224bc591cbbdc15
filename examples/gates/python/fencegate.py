"""Serves a fence gate to `fencesim check --gate`. Copy this one file next to your gate.

A gate is an object with these methods:

    open(attempt, generation, hash)
    label(attempt, generation, hash, label)  returns "accept", "duplicate" or "reject"
    seal(attempt, generation)                returns the number of auths
    read(attempt, generation)                returns {"status": ..., "auths": ...}

It may also have restart(), background() and dump(). Without dump(), its attributes are the dump.

Where another request can get in, a call says `yield`. It says `yield BLOCKED` while it waits for
another call's lock, and raises Failed to give up.
"""

import enum
import functools
import json
import os
from collections import deque
from collections.abc import Callable
from types import CoroutineType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

BLOCKED = "blocked"
SCALARS = frozenset((str, int, bool, type(None)))


class Failed(Exception):
    """Raise this to give a call up because another got in its way."""


def plain(value: Any) -> Any:
    """Turns data into JSON values, so that equal data gives equal text."""
    if type(value) in SCALARS:
        return value
    if isinstance(value, dict):
        return {
            key if type(key) is str else repr(key): item if type(item) in SCALARS else plain(item)
            for key, item in value.items()
        }
    if isinstance(value, (list, tuple, deque)):
        return [plain(item) for item in value]
    if isinstance(value, (set, frozenset)):
        return sorted((plain(item) for item in value), key=repr)
    is_code = isinstance(value, (enum.Enum, type, FunctionType, MethodType, ModuleType))
    if hasattr(value, "__dict__") and not is_code and type(value).__module__ != "logging":
        return plain(vars(value))
    if getattr(value, "__slots__", None) and not is_code:
        return {name: plain(getattr(value, name, None)) for name in value.__slots__}
    return repr(value).split(" at 0x")[0]


encode = json.JSONEncoder(check_circular=False, default=plain).encode


# A search sends the same few requests, and gets the same few replies, again and again.
@functools.lru_cache(4096)
def parse(line: bytes) -> tuple[str, int, tuple[Any, ...]]:
    request = json.loads(line)
    arguments = tuple(request[key] for key in ("attempt", "generation", "hash", "label") if key in request)
    return request["op"], request.get("call", 0), arguments


@functools.lru_cache(4096, typed=True)
def ended(op: str, result: Any) -> str:
    return encode({"result": result} if op == "label" else {"auths": result})


@functools.cache
def waiting(blocked: bool, line: int) -> str:
    """With no "state" in the reply, fencesim knows a call by its request and by the dumps that it has seen."""
    if blocked:
        return encode({"blocked": True, "did": f"is blocked at line {line}"})
    return encode({"paused": True, "did": f"pauses at line {line}"})


class Server:
    def __init__(self, new_gate: Callable[[], Any]) -> None:
        self.new_gate = new_gate
        self.gate: Any = None
        self.calls: dict[int, tuple[str, Any]] = {}
        # A crash runs no `finally`, so the calls that it cuts off are kept until the next reset.
        self.cut_off: list[tuple[str, Any]] = []

    def answer(self, line: bytes) -> str:
        op, number, arguments = parse(line)
        try:
            return self.step(op, number, arguments) if number else self.manage(op, arguments)
        except Failed:
            return encode({"failed": True})
        except Exception as error:  # noqa: BLE001 (whatever a gate raises is its answer)
            place: Any = error.__traceback__
            while place.tb_next:
                place = place.tb_next
            file = os.path.basename(place.tb_frame.f_code.co_filename)
            return encode({"error": f"{error!r} at {file}:{place.tb_lineno}"})

    def step(self, op: str, number: int, arguments: tuple[Any, ...]) -> str:
        if op == "resume":
            op, result = self.calls.pop(number)
        elif op == "background" and not hasattr(self.gate, op):
            return encode({"unsupported": True})
        else:
            result = getattr(self.gate, op)(*arguments)
        if type(result) is GeneratorType:
            try:
                blocked = next(result) == BLOCKED
                self.calls[number] = op, result
                return waiting(blocked, result.gi_frame.f_lineno if result.gi_frame else 0)
            except StopIteration as end:
                result = end.value
        elif type(result) is CoroutineType:
            raise TypeError(f"{op} is async; wrap it in a method that calls asyncio.run")
        return ended(op, result) if op in ("label", "seal") else "{}"

    def manage(self, op: str, arguments: tuple[Any, ...]) -> str:
        gate = self.gate
        if op == "read":
            return encode(gate.read(*arguments))
        if op == "dump":
            return encode({"state": plain(gate.dump() if hasattr(gate, "dump") else gate)})
        if op == "reset":
            self.calls.clear()
            self.cut_off.clear()
            self.gate = self.new_gate()
        elif hasattr(gate, "restart"):
            self.cut_off.extend(self.calls.values())
            self.calls.clear()
            gate.restart()
        else:
            return encode({"unsupported": True})
        return "{}"


def serve(new_gate: Callable[[], Any]) -> None:
    """Answers requests until standard input ends. `new_gate` returns an empty gate."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the gate prints must not be taken for a reply
    answer, rest = Server(new_gate).answer, b""
    while received := os.read(0, 1 << 16):
        *lines, rest = (rest + received).split(b"\n")
        replies.write("".join([answer(line) + "\n" for line in lines]))
        replies.flush()
