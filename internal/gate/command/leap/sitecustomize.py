"""Lets the clock of a Python gate leap, though the gate knows no `advance`. See leap.go."""

from __future__ import annotations

import contextlib
import ctypes
import datetime
import gc
import importlib
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any

HERE = os.path.dirname(__file__)
# The seconds by which the clock is ahead, and the timers with what that was when they started.
ahead = 0.0
timers: list[tuple[threading.Timer, float]] = []


class Shifted:
    """A clock that is ahead. A class that held a plain function would take it for a method."""

    def __init__(self, read: Callable[[], float], per_second: int) -> None:
        self.read = read
        self.per_second = per_second

    def __call__(self) -> float:
        return self.read() + round(ahead * self.per_second)


def start_timer(timer: threading.Timer) -> None:
    timers.append((timer, ahead))
    timer.daemon = True
    threading.Thread.start(timer)


def leap(seconds: float) -> None:
    global ahead
    ahead += seconds
    for timer, started in timers.copy():
        if not timer.finished.is_set() and started + timer.interval <= ahead:
            timer.cancel()
            timer.function(*timer.args, **timer.kwargs)


def note_unasked() -> None:
    """Leaves the names of the gate's own terms, if it runs on the first helper, which asks for none of them."""
    servers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(sys._getframe()))
    gate = next((getattr(server, "gate", None) for server in servers if hasattr(server, "new_gate")), None)
    actions = getattr(gate, "actions", None)
    names = ["invariant", "at_rest", *(actions if isinstance(actions, (list, tuple, set, frozenset)) else ())]
    with open(os.path.join(HERE, "unasked"), "w") as file:
        file.write(", ".join(name for name in map(str, names) if callable(getattr(gate, name, None))))


def decode(decoder: json.JSONDecoder, *given: Any, original: Any = json.JSONDecoder.decode, **named: Any) -> Any:
    """Stands between the gate and its requests."""
    global ahead
    request = original(decoder, *given, **named)
    op = request.get("op") if isinstance(request, dict) else None
    if op == "reset":
        ahead = 0
        timers.clear()
        return {"op": op}
    if op == "read" and not os.path.exists(os.path.join(HERE, "unasked")):
        note_unasked()
    if op == "advance":
        leap(request["ms"] / 1000)
        return {"op": "read", "attempt": "a1", "generation": 1}
    return request


for name in ("time", "monotonic", "perf_counter"):
    setattr(time, name, Shifted(getattr(time, name), 1))
    setattr(time, f"{name}_ns", Shifted(getattr(time, f"{name}_ns"), 10**9))
# A class that is written in C can only be changed through its dict.
gc.get_referents(vars(datetime.datetime))[0].update(
    now=classmethod(lambda cls, tz=None: cls.fromtimestamp(time.time(), tz)),
    utcnow=classmethod(lambda cls: cls.now(datetime.timezone.utc).replace(tzinfo=None)),
)
ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))
threading.Timer.start = start_timer  # type: ignore[method-assign,assignment]
json.JSONDecoder.decode = decode  # type: ignore[method-assign,assignment]

# The installation may have a module of this name too.
sys.path.remove(HERE)
this = sys.modules.pop(__name__)
with contextlib.suppress(ImportError):
    importlib.import_module(__name__)
sys.modules.setdefault(__name__, this)
