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

from __future__ import annotations

import dis
import enum
import functools
import itertools
import json
import os
import traceback
from collections import deque
from collections.abc import Callable, Generator
from types import CodeType, CoroutineType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

Reply = dict[str, Any]
Paused = Generator[Any, None, Any]

BLOCKED = "blocked"


class Failed(Exception):
    """Raise this to give a call up because another got in its way."""


def plain(value: Any) -> Any:
    """Turns data into JSON values, so that equal data gives equal text."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, dict):
        return {key if type(key) is str else repr(key): plain(item) for key, item in value.items()}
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


class Server:
    def __init__(self, new_gate: Callable[[], Any]) -> None:
        self.new_gate = new_gate
        self.gate: Any = None
        self.calls: dict[int, tuple[str, Paused]] = {}
        # A crash runs no `finally`, so the calls that it cuts off are kept until the next reset.
        self.cut_off: list[tuple[str, Paused]] = []

    def answer(self, request: dict[str, Any]) -> Reply:
        op, gate = request["op"], self.gate
        if op == "read":
            return dict(gate.read(request["attempt"], request["generation"]))
        if op == "resume":
            return self.step(request["call"], *self.calls.pop(request["call"]))
        if op == "dump":
            return {"state": plain(gate.dump() if hasattr(gate, "dump") else gate)}
        if op == "reset":
            self.calls.clear()
            self.cut_off.clear()
            self.gate = self.new_gate()
            return {}
        if not hasattr(gate, op):
            return {"unsupported": True}
        if op == "restart":
            self.cut_off.extend(self.calls.values())
            self.calls.clear()
            gate.restart()
            return {}
        arguments = [request[key] for key in ("attempt", "generation", "hash", "label") if key in request]
        result = getattr(gate, op)(*arguments)
        if type(result) is CoroutineType:
            raise TypeError(f"{op} is async; wrap it in a method that calls asyncio.run")
        return self.step(request["call"], op, result) if type(result) is GeneratorType else ended(op, result)

    def step(self, number: int, op: str, call: Paused) -> Reply:
        try:
            why = next(call)
        except StopIteration as end:
            return ended(op, end.value)
        self.calls[number] = op, call
        line = call.gi_frame.f_lineno  # type: ignore[attr-defined]
        if why == BLOCKED:
            return {"blocked": True, "did": f"is blocked at line {line}", **self.memory(call)}
        return {"paused": True, "did": f"pauses at line {line}", **self.memory(call)}

    def memory(self, call: Any) -> Reply:
        """A call remembers its place and its variables.

        In a loop, a `with` or a `yield from` it remembers more than these show. It then gives no
        state, and fencesim knows it by the dumps that it has seen.
        """
        if not shows_all(call.gi_code):
            return {}
        variables = {name: plain(value) for name, value in call.gi_frame.f_locals.items() if value is not self.gate}
        return {"state": {"at": call.gi_frame.f_lasti, **variables}}


@functools.cache
def shows_all(code: CodeType) -> bool:
    """Says that the code is plain statements and branches, with each `yield` a statement of its own."""
    names = [instruction.opname for instruction in dis.get_instructions(code) if instruction.opname != "RESUME"]
    hides = any(word in name for name in names for word in ("FOR_ITER", "WITH", "YIELD_FROM", "EXC", "FINALLY", "DEREF"))
    return not hides and all(after == "POP_TOP" for name, after in itertools.pairwise(names) if name == "YIELD_VALUE")


def ended(op: str, result: Any) -> Reply:
    return {"result": result} if op == "label" else {"auths": result} if op == "seal" else {}


def serve(new_gate: Callable[[], Any]) -> None:
    """Answers requests until standard input ends. `new_gate` returns an empty gate."""
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the gate prints must not be taken for a reply
    server = Server(new_gate)
    encode = json.JSONEncoder(check_circular=False, default=plain).encode
    decode = functools.lru_cache(4096)(json.loads)

    def answer(line: bytes) -> str:
        try:
            reply = server.answer(decode(line))
            return encode(reply) + "\n" if reply else "{}\n"
        except Failed:
            return '{"failed": true}\n'
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return encode({"error": f"{error!r} at {os.path.basename(place.filename)}:{place.lineno}"}) + "\n"

    rest = b""
    while received := os.read(0, 1 << 16):
        *lines, rest = (rest + received).split(b"\n")
        replies.write("".join(map(answer, lines)))
        replies.flush()
