"""Runs a function of (key, call, sleep, budget) against fencesim's partner, on its frozen clock.

It and frozenclock.py are passed as arguments, so they must not contain a placeholder such as the one for the URL.
"""

from __future__ import annotations

import asyncio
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
from collections.abc import Awaitable, Callable, Generator
from typing import Any

import frozenclock

MOST_LATE_TIMERS = 1000  # that may fire after the function has returned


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


class Result(dict[str, Any]):
    """What call and sleep return. Async code may await it, or use it as it is."""

    def __await__(self) -> Generator[None, None, Result]:
        yield  # gives other tasks a turn, as real input and output would
        return self


class Partner:
    def __init__(self, url: str) -> None:
        self.connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc)
        self.clock = frozenclock.freeze(self)
        if sys.platform != "win32":
            os.register_at_fork(before=lambda: self.post("process"), after_in_child=self.connection.close)

    def post(self, verb: str, body: bytes = b"", **query: object) -> bytes:
        query["now_us"] = self.clock.calendar_us()
        self.connection.request("POST", "/.fencesim/" + verb + "?" + urllib.parse.urlencode(query), body)
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 400:
            raise ValueError(content.decode().strip())
        return content

    def moved(self, seconds: float, on_network: float) -> None:
        self.post("sleep", ms=seconds * 1000, network_ms=on_network * 1000)

    def stuck(self) -> None:
        self.post("stuck")

    def call(self, key: str | None, body: object = b"") -> Result:
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body, default=str)).encode()
        result = Result(json.loads(self.post("call", body, key=key or "")))
        result["headers"] = Headers({name.title(): values[0] for name, values in result["headers"].items()})
        return result

    def sleep(self, ms: float) -> Result:
        if ms < 0:
            self.post("sleep", ms=float(max(ms, -sys.maxsize)))  # so that the timeline shows it
        else:
            time.sleep(float(min(ms, sys.maxsize)) / 1000)
        return Result()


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


def enter_zone(name: str) -> None:
    """Takes a name such as Etc/GMT-9, and spells it so that no time zone database is needed."""
    os.environ["TZ"] = name.replace("Etc/GMT", "ZONE")
    if sys.platform != "win32":
        time.tzset()


def run(partner: Partner, code: types.CodeType, name: str) -> None:
    """Runs the function once, and then whatever it left running."""
    partner.clock.now = 0
    function = load(code, name)
    key, budget = os.environ["IDEMPOTENCY_KEY"], int(os.environ["MAX_ATTEMPTS"])
    arguments = {"key": key, "call": partner.call, "sleep": partner.sleep, "budget": budget}
    bound = bind(function, arguments, f"{code.co_filename}: {name}")
    partner.post("begin")
    loop = None
    failure = ""
    try:
        result = function(*bound.args, **bound.kwargs)
        if isinstance(result, Awaitable) and not isinstance(result, Result):
            loop = asyncio.SelectorEventLoop()
            loop.run_until_complete(result)
    except (Exception, SystemExit, asyncio.CancelledError) as error:  # noqa: BLE001
        if not (isinstance(error, SystemExit) and not error.code):
            failure = describe(error, code.co_filename)
    partner.post("return", failure.encode(errors="replace"))
    run_leftovers(partner, loop)


def run_leftovers(partner: Partner, loop: asyncio.AbstractEventLoop | None) -> None:
    """In a service, threads and tasks outlive the function that started them, so their calls count."""
    if loop:
        tasks = threading.Thread(target=loop.run_forever)
        tasks.start()
    if not partner.clock.settle(MOST_LATE_TIMERS):
        partner.post("restless")
    if loop:
        loop.call_soon_threadsafe(loop.stop)
        tasks.join()
        loop.close()
    if has_running_child():
        partner.post("process")


def has_running_child() -> bool:
    if sys.platform == "win32":
        return False
    try:
        while os.waitpid(-1, os.WNOHANG) != (0, 0):
            pass  # that one had ended
    except ChildProcessError:
        return False
    return True


def main() -> None:
    path, _, name = sys.argv[1].rpartition(":")
    if not path or not name.isidentifier():
        path, name = sys.argv[1], "candidate_retry"
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    sys.dont_write_bytecode = True
    partner = Partner(os.environ["PARTNER_URL"])
    zone = os.environ["TZ"]
    try:
        code = compile_file(path)
        while True:  # fencesim answers when it wants another run, and ends this process when it does not
            enter_zone(zone)
            run(partner, code, name)
            sys.stdout.flush()
            zone = partner.post("done").decode()
    except Broken as error:
        partner.post("done", str(error).encode(errors="replace"))


if __name__ == "__main__":
    main()
