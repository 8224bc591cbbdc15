"""Puts Python's standard library on a frozen clock: sleeps, timers, locks, threads and asyncio.

Threads take turns. One runs until it waits, and then the next that can go on does. When none can,
the clock jumps to the earliest timeout. So no wait takes real time, and every run has one order.
"""

from __future__ import annotations

import _thread
import asyncio.selector_events
import datetime
import queue
import selectors
import subprocess
import threading
import time
import types
from collections.abc import Callable
from typing import Any, Protocol

SECOND = 1_000_000  # the clock counts whole microseconds, so that sums are exact
CENTURIES = 200 * 365 * 86400  # seconds; a clock that is further on would overflow the date functions
NETWORK_PATIENCE = 2.0  # real seconds for which an event loop waits on its sockets before the clock jumps

real_time = time.time
real_sleep = time.sleep
real_lock = _thread.allocate_lock


class Listener(Protocol):
    def moved(self, seconds: float, on_network: float) -> None:
        """The clock jumped, after on_network real seconds of waiting for a socket."""

    def stuck(self) -> None:
        """Every thread waits, and none has a timeout."""


def never() -> bool:
    return False


def always() -> bool:
    return True


class Turn:
    """One thread's place in the queue, and what it waits for."""

    def __init__(self) -> None:
        self.gate = real_lock()
        self.gate.acquire()
        self.ready: Callable[[], bool] = always
        self.until: int | None = None
        self.on_network = 0.0


class Clock:
    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.epoch = int(real_time()) * SECOND
        self.now = 0
        self.jumps = 0
        self.running = Turn()
        self.waiting: list[Turn] = []
        self.settling: Turn | None = None

    def monotonic_us(self) -> int:
        return 1000 * SECOND + self.now

    def calendar_us(self) -> int:
        return self.epoch + min(self.now, CENTURIES * SECOND)

    def wait(self, ready: Callable[[], bool], seconds: float | None, on_network: float = 0) -> bool:
        """Lets the other threads run until ready() or the timeout, and returns ready()."""
        turn = self.running
        turn.until = None if seconds is None else self.now + microseconds(seconds)
        turn.ready = ready
        turn.on_network = on_network
        self.waiting.append(turn)
        self.hand_over()
        turn.gate.acquire()
        return ready()

    def hand_over(self) -> None:
        while not (turn := self.next_turn()):
            real_sleep(0.01)  # only a socket can end this, or fencesim
        self.waiting.remove(turn)
        self.running = turn
        turn.gate.release()

    def next_turn(self) -> Turn | None:
        for turn in self.waiting:
            if turn.ready() or (turn.until is not None and turn.until <= self.now):
                return turn
        timeouts = {turn: turn.until for turn in self.waiting if turn.until is not None}
        if timeouts:
            first = min(timeouts, key=timeouts.__getitem__)
            seconds = (timeouts[first] - self.now) / SECOND
            self.now = timeouts[first]
            self.jumps += 1
            self.listener.moved(seconds, first.on_network)
            return first
        if not self.settling and not any(turn.on_network for turn in self.waiting):
            self.listener.stuck()
        return self.settling

    def settle(self, most_jumps: int) -> bool:
        """Runs the other threads until none has anything left to do, and says whether that came."""
        limit = self.jumps + most_jumps
        self.settling = self.running
        try:
            return not self.wait(lambda: self.jumps > limit, None)
        finally:
            self.settling = None


def microseconds(seconds: float) -> int:
    """Rounds a wait, but never down to nothing: a loop that waits out a remainder must end."""
    return max(round(min(seconds, CENTURIES) * SECOND), 1) if seconds > 0 else 0


def freeze(listener: Listener) -> Clock:
    """Call it before the candidate is imported, since modules keep the functions that they find."""
    clock = Clock(listener)
    freeze_time(clock)
    freeze_locks(clock)
    freeze_threads(clock)
    freeze_event_loops(clock)
    return clock


def freeze_time(clock: Clock) -> None:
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

    def sleep(seconds: float) -> None:
        if not seconds >= 0:
            real_sleep(seconds)  # raises, as it would in production
        clock.wait(never, seconds)

    def read(name: str, source: Callable[[], int]) -> None:
        vars(time)[name] = lambda: source() / SECOND
        vars(time)[name + "_ns"] = lambda: source() * 1000

    def default_to_now(name: str) -> None:
        convert = getattr(time, name)
        vars(time)[name] = lambda seconds=None: convert(time.time() if seconds is None else seconds)

    vars(datetime)["datetime"] = Frozen
    vars(time)["sleep"] = sleep
    read("time", clock.calendar_us)
    read("monotonic", clock.monotonic_us)
    read("perf_counter", clock.monotonic_us)
    default_to_now("gmtime")
    default_to_now("localtime")
    vars(threading)["_time"] = vars(queue)["time"] = time.monotonic
    vars(subprocess)["time"] = types.SimpleNamespace(sleep=real_sleep)  # polling for a real process is no backoff


def freeze_locks(clock: Clock) -> None:
    """Events, conditions, semaphores, queues, timers and futures all wait on this one kind of lock."""

    class Lock:
        def __init__(self) -> None:
            self.held = False

        def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
            if self.held and blocking:
                clock.wait(lambda: not self.held, None if timeout < 0 else timeout)
            if self.held:
                return False
            self.held = True
            return True

        def release(self) -> None:
            if not self.held:
                raise RuntimeError("release unlocked lock")
            self.held = False

        def locked(self) -> bool:
            return self.held

        def __enter__(self) -> bool:
            return self.acquire()

        def __exit__(self, *_: object) -> None:
            self.release()

        _at_fork_reinit = __init__

    vars(threading).update(Lock=Lock, _allocate_lock=Lock, _CRLock=None)
    vars(queue)["SimpleQueue"] = vars(queue)["_PySimpleQueue"]


def freeze_threads(clock: Clock) -> None:
    real_start, real_join = threading.Thread.start, threading.Thread.join

    def start(thread: Any) -> None:
        if thread.ident is not None:
            real_start(thread)  # raises, because a thread starts once
        turn = Turn()
        bootstrap = thread._bootstrap

        def take_turns() -> None:
            turn.gate.acquire()
            try:
                bootstrap()
            finally:
                thread.fencesim_ended = True
                clock.hand_over()

        thread._bootstrap = take_turns
        clock.waiting.append(turn)
        real_start(thread)

    def join(thread: Any, timeout: float | None = None) -> None:
        if thread.ident is None or clock.wait(lambda: hasattr(thread, "fencesim_ended"), timeout):
            real_join(thread)

    def start_new_thread(function: Callable[..., object], args: Any, kwargs: Any = None) -> int | None:
        thread = threading.Thread(target=function, args=args, kwargs=kwargs, daemon=True)
        thread.start()
        return thread.ident

    thread_class: Any = threading.Thread
    thread_class.start = start
    thread_class.join = join
    vars(_thread)["start_new_thread"] = start_new_thread


def freeze_event_loops(clock: Clock) -> None:
    """An event loop waits in one place, its selector, for as long as its next timer is away."""

    class Selector(selectors.DefaultSelector):
        def select(self, timeout: float | None = None) -> Any:
            poll = super().select
            clock.wait(never, 0)
            # Every loop has one socket, with which threads wake it. An answer on another takes real time.
            patience = 0.0
            if len(self.get_map()) > 1:
                patience = NETWORK_PATIENCE if timeout is None else min(timeout, NETWORK_PATIENCE)
            if events := poll(patience):
                return events
            clock.wait(lambda: bool(poll(0)), timeout, patience)
            return poll(0)

    loop_class: Any = asyncio.selector_events.BaseSelectorEventLoop
    real_init = loop_class.__init__

    def init(loop: Any, selector: object = None) -> None:
        real_init(loop, Selector())
        loop._clock_resolution = 1 / SECOND

    loop_class.__init__ = init
