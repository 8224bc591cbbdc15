"""Runs a function of (key, call, sleep, budget) against fencesim's partner, on its frozen clock.

It is passed as an argument, so it must not contain a placeholder such as the one for the URL.
"""

from __future__ import annotations

import datetime
import http.client
import inspect
import json
import os
import sys
import threading
import time
import traceback
import types
import urllib.parse
from collections.abc import Callable
from typing import Any

YEAR_3000_MS = 32_503_680_000_000


class Broken(Exception):
    """There is no candidate to judge."""


class Headers(dict[str, str]):
    """A dict whose names match in any letter case."""

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(name.title())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).title())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.title(), default)


class Partner:
    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc)
        self.lock = threading.Lock()
        self.start_ms = self.now_ms = float(int(time.time()) * 1000)

    def post(self, path: str, body: bytes = b"", **query: object) -> bytes:
        with self.lock:
            self.connection.request("POST", "/.fencesim/" + path + "?" + urllib.parse.urlencode(query), body)
            response = self.connection.getresponse()
            content = response.read()
        if response.status >= 400:
            raise ValueError(content.decode().strip())
        return content

    def call(self, key: str | None, body: object = b"") -> dict[str, Any]:
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body, default=str)).encode()
        result: dict[str, Any] = json.loads(self.post("call", body, key=key or "", now_us=int(self.now_ms * 1000)))
        result["headers"] = Headers({name.title(): values[0] for name, values in result["headers"].items()})
        return result

    def sleep(self, ms: float) -> None:
        ms = float(max(min(ms, YEAR_3000_MS), -YEAR_3000_MS))
        self.post("sleep", ms=ms)
        self.now_ms = min(self.now_ms + max(ms, 0), YEAR_3000_MS)


def freeze(partner: Partner) -> None:
    """Puts the standard library on the frozen clock, for code that reads the time or sleeps by itself."""
    real = datetime.datetime

    class AnyDatetime(type):
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, real)

    class Frozen(datetime.datetime, metaclass=AnyDatetime):
        @classmethod
        def now(cls, tz: datetime.tzinfo | None = None) -> Any:
            return real.fromtimestamp(time.time(), tz)

        @classmethod
        def utcnow(cls) -> Any:
            return cls.now(datetime.timezone.utc).replace(tzinfo=None)

    vars(datetime)["datetime"] = Frozen
    vars(time)["sleep"] = lambda seconds: partner.sleep(seconds * 1000)
    for name in ("time", "monotonic", "perf_counter"):
        vars(time)[name] = lambda: partner.now_ms / 1000
        vars(time)[name + "_ns"] = lambda: int(partner.now_ms * 1000) * 1000


def describe(error: BaseException, path: str) -> str:
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == path]
    text = (type(error).__name__ + ": " + str(error)[:200]).rstrip(": ")
    return f"{text} ({path}:{lines[-1]})" if lines else text


def compile_file(path: str) -> types.CodeType:
    try:
        with open(path, "rb") as file:
            return compile(file.read(), path, "exec", dont_inherit=True)
    except OSError as error:
        raise Broken(f"{path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise Broken(f"{path}: not valid Python: {error}") from None


def load(code: types.CodeType, name: str) -> Callable[..., object]:
    """Runs the file afresh, so that no run sees the globals of another."""
    path = code.co_filename
    module = sys.modules["candidate"] = types.ModuleType("candidate")
    module.__file__ = path
    try:
        exec(code, vars(module))  # noqa: S102 (running the user's file is the job)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        raise Broken(f"{path}: cannot be loaded: {describe(error, path)}") from None
    function: Callable[..., object] | None = getattr(module, name, None)
    if not callable(function):
        raise Broken(f"{path}: has no function {name}; name yours as {path}:FUNCTION")
    if inspect.iscoroutinefunction(function):
        raise Broken(f"{path}: {name} is async; wrap it in a plain function, or run it as a command")
    return function


def bind(function: Callable[..., object], arguments: dict[str, object], where: str) -> inspect.BoundArguments:
    signature = inspect.signature(function)
    try:
        return signature.bind(**arguments)
    except TypeError:
        try:
            return signature.bind(*arguments.values())
        except TypeError:
            raise Broken(where + " must take (key, call, sleep, budget)") from None


def run(partner: Partner, code: types.CodeType, name: str) -> str:
    """Runs the function once, and returns how it failed, if it did."""
    partner.now_ms = partner.start_ms
    function = load(code, name)
    key, budget = os.environ["IDEMPOTENCY_KEY"], int(os.environ["MAX_ATTEMPTS"])
    arguments = {"key": key, "call": partner.call, "sleep": partner.sleep, "budget": budget}
    bound = bind(function, arguments, f"{code.co_filename}: {name}")
    try:
        function(*bound.args, **bound.kwargs)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        if not (isinstance(error, SystemExit) and not error.code):
            return describe(error, code.co_filename)
    return ""


def main() -> None:
    path, _, name = sys.argv[1].rpartition(":")
    if not path or not name.isidentifier():
        path, name = sys.argv[1], "candidate_retry"
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    sys.dont_write_bytecode = True
    partner = Partner(os.environ["PARTNER_URL"])
    freeze(partner)
    try:
        code = compile_file(path)
        while True:  # fencesim answers when it wants another run, and ends this process when it does not
            failure = run(partner, code, name)
            sys.stdout.flush()
            partner.post("done", json.dumps({"failure": failure}).encode())
    except Broken as error:
        partner.post("done", json.dumps({"broken": str(error)}).encode())


if __name__ == "__main__":
    main()
