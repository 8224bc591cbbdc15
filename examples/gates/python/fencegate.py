"""Serves a fence gate to `fencesim check --gate`. Copy this one file next to your gate.

A gate is an object with these methods, which may be async:

    open(attempt, generation, hash)
    label(attempt, generation, hash, label)  returns "accept", "duplicate" or "reject"
    seal(attempt, generation)                returns the number of auths
    read(attempt, generation)                returns {"status": ..., "auths": ...}

It may also have restart(), background() and dump(). Without dump(), the dump is its attributes and
whatever has changed in your own modules, which are those outside Python's library and site-packages.

For promises of its own it may have invariant() and at_rest(), which fail by an assert, and
`actions = ["renew"]` with a method renew(attempt, generation) for each further request.

Another request can get in between any two of your lines that touch shared data, or, in an async
gate, wherever it waits. A gate that says `yield` chooses those places itself. It says `yield BLOCKED`
to wait for another call, and any gate raises Failed to give up.

Import this module first, so that your others see only the clock that fencesim moves.

You need only the first section below. The others are, in order:

    your own code, dumps, module state, SQLite    what the gate holds, and how a reset puts it back
    lines, calls, threads, locks, coroutines      where a call pauses
    the clock, other clocks, Python's library     what is replaced, so that fencesim sees it
    a gate's own terms, the server                the protocol
"""

from __future__ import annotations

import _thread
import asyncio
import builtins
import contextlib
import contextvars
import ctypes
import datetime
import dis
import enum
import functools
import gc
import genericpath
import hashlib
import inspect
import io
import itertools
import json
import logging
import mmap
import numbers
import operator
import os
import random
import re
import select
import socket
import sqlite3
import stat
import sys
import tempfile
import threading
import time
import uuid
import warnings
import weakref
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader
from queue import SimpleQueue
from types import (
    AsyncGeneratorType,
    BuiltinFunctionType,
    CellType,
    CodeType,
    FrameType,
    FunctionType,
    GeneratorType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple, TypeVar

# ---- What a gate uses ----

__all__ = ["BLOCKED", "Declined", "Failed", "choose", "serve"]

BLOCKED = "blocked"


class Failed(Exception):
    """Raise this to give a call up because another got in its way."""


class Declined(Exception):
    """Raise this in a seal that changes nothing. It needs contract.seal=may-decline."""


def choose(n: int) -> Any:
    """Leaves a choice to the search, which tries each of 0 to n-1. An async method awaits it."""
    call = CALL.get()
    if call is None or n < 1:
        raise ValueError("choose(n) needs an n of 1 or more, and works only in a call that could pause")
    return call.choose(n, sys._getframe(1))


STORE = bool(os.environ.get("FENCESIM_STORE"))
CALLS = ("open", "label", "seal", "background")
PROMISES = ("invariant", "at_rest")
CALL: contextvars.ContextVar[Any] = contextvars.ContextVar("call", default=None)
Reply = dict[str, Any]

# Each gap is a sentence about something that the helper cannot vouch for, and forbids a pass.
gaps: list[str] = []


def gap(sentence: str) -> None:
    if not gaps:
        gaps.append(sentence)


class Abandoned(BaseException):
    """Unwinds a call that a restart or a reset has cut off."""


# ---- Your own code ----

LIBRARY = os.path.dirname(os.__file__) + os.sep
INSTALLED = re.compile("(site|dist)-packages")


@functools.cache
def is_own(module: str | None) -> bool:
    """Tells the user's modules from libraries and from this file."""
    file = getattr(sys.modules.get(module or ""), "__file__", None) or LIBRARY
    return module == "__main__" or not (module == __name__ or file.startswith(LIBRARY) or INSTALLED.search(file))


def is_installed(value: Any) -> bool:
    """Says that a module, a class, a function or an object comes from a package outside Python's library."""
    maker = value if isinstance(value, (type, FunctionType)) else type(value)
    module = value if isinstance(value, ModuleType) else sys.modules.get(maker.__module__)
    return bool(INSTALLED.search(getattr(module, "__file__", None) or "")) and module is not sys.modules[__name__]


def runs_own(frame: FrameType) -> bool:
    return is_own(frame.f_globals.get("__name__"))


def place(frame: FrameType) -> str:
    """Words where a frame is. The file goes without saying if it is the gate's."""
    if frame.f_globals is server.home:
        return f"line {frame.f_lineno}"
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


@functools.cache
def instructions(code: CodeType) -> list[dis.Instruction]:
    return list(dis.get_instructions(code))


# Code that has one of these words, with any of its others, reads a clock or sets a timer that cannot be replaced.
BYPASSES = {"datetime64": ("now", "today"), "SIGALRM": ("alarm", "setitimer")}


class Source:
    """What the user's functions mention, read from their bytecode."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        # The attributes, globals and closure variables that are assigned after they were set up.
        self.rebound: set[str] = set()
        self.suspends = False
        # The name of a function that asks the system itself for the time, or for a timer.
        self.bypasses = ""

    def read(self, code: CodeType) -> None:
        self.names.update(code.co_names)
        words = {*code.co_names, *texts(code.co_consts)}
        if any(name in words and not words.isdisjoint(others) for name, others in BYPASSES.items()):
            self.bypasses = code.co_name
        self.suspends |= bool(code.co_flags & (inspect.CO_GENERATOR | inspect.CO_COROUTINE))
        for before, step in itertools.pairwise(instructions(code)):
            verb, _, target = step.opname.partition("_")
            sets_up = code.co_name == "__init__" and (before.argval,) == code.co_varnames[:1]
            outer = target in ("ATTR", "GLOBAL") or (target == "DEREF" and step.argval in code.co_freevars)
            if verb in ("STORE", "DELETE") and outer and not sets_up:
                self.rebound.add(step.argval)
        for constant in code.co_consts:
            if isinstance(constant, CodeType):
                self.read(constant)

    def may_rebind(self, name: str) -> bool:
        return name in self.rebound or not self.names.isdisjoint(("setattr", "__dict__", "vars", "globals"))


source = Source()


def texts(constants: tuple[Any, ...]) -> Iterator[str]:
    for constant in constants:
        yield from texts(constant) if type(constant) is tuple else [constant] * (type(constant) is str)


# ---- Dumps ----

SCALARS = frozenset((str, int, bool, type(None)))
VALUES = (
    *(enum.Enum, str, bytes, numbers.Number, range, uuid.UUID, re.Pattern, os.PathLike, type(None)),
    *(datetime.date, datetime.time, datetime.timedelta, datetime.tzinfo),
)
CONTAINERS = (dict, list, set, deque, bytearray)
DRIVERS = ("psycopg", "psycopg2", "psycopg_pool", "asyncpg", "aiopg", "redis", "aioredis", "coredis", "valkey")
STORE_PACKAGES = ("sqlalchemy", "django.db", *DRIVERS)
CLIENT_PACKAGES = (*STORE_PACKAGES, "socket", "ssl", "_io")
INERT_PACKAGES = (
    *("logging", "structlog", "loguru", "concurrent", "_asyncio", "_contextvars", "weakref", "typing"),
    "django.conf",  # its settings fill themselves in as they are read
)
CLOSERS = ("terminate", "dispose", "closeall", "aclose", "close")


T = TypeVar("T")


def by_type(function: Callable[[Any], T]) -> Callable[[Any], T]:
    """Caches a function of a class, in a way that type checkers accept."""
    return functools.cache(function)


class Kind(enum.Enum):
    """How the values of a type go into a dump."""

    VALUE = enum.auto()  # immutable, and told by its text
    TUPLE = enum.auto()
    DATA = enum.auto()  # a container or an object, told by its parts
    CODE = enum.auto()
    LOCK = enum.auto()
    CLIENT = enum.auto()  # stands for something outside the process
    INERT = enum.auto()  # decides nothing, like a logger
    OPAQUE = enum.auto()  # written in C


@by_type
def kind_of(cls: Any) -> Kind:
    module = cls.__module__
    if issubclass(cls, VALUES) or cls is object:
        return Kind.VALUE
    if issubclass(cls, (tuple, frozenset)):
        return Kind.TUPLE
    if issubclass(cls, (type, ModuleType)) or cls in ROUTINES:
        return Kind.CODE
    if issubclass(cls, (Lock, threading.Condition)) or module == "asyncio.locks":
        return Kind.LOCK
    if issubclass(cls, asyncio.StreamWriter):
        return Kind.CLIENT
    is_loop = cls is Loop or (module.startswith("asyncio") and module != "asyncio.queues")
    if is_loop or module.startswith(INERT_PACKAGES) or issubclass(cls, threading.Thread):
        return Kind.INERT
    if issubclass(cls, (GeneratorType, AsyncGeneratorType)):
        return Kind.OPAQUE
    if issubclass(cls, (io.StringIO, io.BytesIO, random.Random, threading.local, functools.partial)):
        return Kind.OPAQUE
    is_row = issubclass(cls, Sequence) or "Row" in cls.__name__ or cls.__name__ == "Record"
    closes = any(name in vars(base) for base in cls.__mro__ if not is_own(base.__module__) for name in CLOSERS)
    if closes or (module.startswith(CLIENT_PACKAGES) and not is_row):
        return Kind.CLIENT
    has_fields = cls.__dictoffset__ or slots_of(cls) or is_own(module)
    if cls is not CACHE and (issubclass(cls, CONTAINERS) or cls is CellType or (has_fields and not is_row)):
        return Kind.DATA
    return Kind.DATA if is_own(module) else Kind.OPAQUE


WRAPPERS = (staticmethod, classmethod, property)
ROUTINES = (FunctionType, MethodType, BuiltinFunctionType, type(str.join), *WRAPPERS)
CACHE = type(kind_of)


@by_type
def slots_of(cls: Any) -> list[str]:
    slotted = [base for base in cls.__mro__ if "__slots__" in vars(base)]
    return [name for base in slotted for name, slot in vars(base).items() if inspect.ismemberdescriptor(slot)]


def fields(value: Any) -> Mapping[str, Any]:
    """Returns the attributes that an object holds itself."""
    names = ["cell_contents"] if type(value) is CellType else slots_of(type(value))
    held: Mapping[str, Any] = vars(value) if type(value).__dictoffset__ else {}
    if not names:
        return held
    slots = {}
    for name in names:
        with contextlib.suppress(AttributeError, ValueError):  # a slot or a cell may be empty
            slots[name] = getattr(value, name)
    return {**held, **slots}


def captured(code: Any) -> dict[str, Any]:
    """Returns what a function or a method carries with it: its object, closure and defaults."""
    if type(code) is FunctionType:
        parts: dict[str, Any] = {"(wraps)": getattr(code, "__wrapped__", None)}
        parts.update(zip(code.__code__.co_freevars, code.__closure__ or ()))
        if not is_own(code.__globals__.get("__name__")):  # a decorator's own state is not the user's
            kept = {"(wraps)": parts["(wraps)"], "(cache)": getattr(code, "cache", None)}  # but its cache is
            return {name: part for name, part in kept.items() if part is not None}
        parts.update({"(defaults)": code.__defaults__, "(keywords)": code.__kwdefaults__, "(fields)": vars(code)})
        return {name: part for name, part in parts.items() if part is not None}
    names = () if isinstance(code, (type, ModuleType)) else ("__self__", "__func__", "fget", "fset")
    return {name: getattr(code, name) for name in names if getattr(code, name, None) is not None}


def is_constant(value: Any) -> bool:
    kind = kind_of(type(value))
    return kind is Kind.VALUE or (kind is Kind.TUPLE and all(map(is_constant, value)))


def is_record(value: dict[Any, Any]) -> bool:
    """Says that a dict is its own picture, as most are."""
    return SCALARS.issuperset(map(type, value.values())) and {str}.issuperset(map(type, value))


class Picture:
    """Turns data into JSON values, so that equal data gives equal text.

    An object that is met again becomes its path, as in {"@": ".records.g1"}, because two names for one
    object behave otherwise than two copies. A `flat` picture, for what the user returns, copies it.
    """

    def __init__(self, after: Picture | None = None, flat: bool = False) -> None:
        self.paths: dict[int, tuple[str, Any]] = dict(after.paths) if after else {}
        # A picture that comes after another also knows the objects of modules by their paths.
        self.known = modules.paths if after else {}
        self.flat = flat
        # Whether to look into SQLite's tables, the clients that it has met, and what it could not see into.
        self.tables = True
        self.clients: list[Any] = []
        self.unseen: list[str] = []

    def of(self, value: Any, path: str = "") -> Any:
        cls = type(value)
        if cls in SCALARS:
            return value
        if cls is dict and id(value) not in self.paths and not self.known and is_record(value):
            if not self.flat:
                self.paths[id(value)] = path, value
            return dict(sorted(value.items()))
        kind = kind_of(cls)
        if kind is Kind.VALUE:
            return repr(value).split(" at 0x")[0]
        if kind is Kind.TUPLE:
            return self.items(value, path)
        if kind is Kind.CLIENT:
            self.clients.append(value)
        if kind is Kind.INERT or (kind is Kind.CLIENT and not isinstance(value, sqlite3.Connection)):
            return cls.__name__ if kind is Kind.INERT else None  # as a client was before it was made
        if met := self.paths.get(id(value)) or self.known.get(id(value)):
            return {"@": met[0]}
        self.paths[id(value)] = path, value
        picture = self.items(value, path) if cls is dict or cls is list else self.parts(value, kind, path)
        if self.flat:
            del self.paths[id(value)]
        return picture

    def items(self, container: Any, path: str) -> Any:
        if isinstance(container, (set, frozenset)):
            return sorted(map(self.key, container))
        if isinstance(container, OrderedDict):
            container = container.items()
        elif isinstance(container, Mapping):
            named = {key if type(key) is str else self.key(key): item for key, item in container.items()}
            return {
                key: item if type(item := named[key]) in SCALARS else self.of(item, f"{path}.{key}")
                for key in sorted(named)
            }
        return [self.of(item, f"{path}.{i}") for i, item in enumerate(container)]

    def key(self, key: Any) -> str:
        if (type(key) is tuple and SCALARS.issuperset(map(type, key))) or type(key) in SCALARS:
            return repr(key)
        return encode(Picture(None if is_constant(key) else self).of(key))

    def parts(self, value: Any, kind: Kind, path: str) -> Any:
        if kind is Kind.CLIENT:
            return databases.tables(value) if self.tables else None
        if kind is Kind.LOCK:
            if isinstance(value, Lock):
                return "locked" if value.locked() else "free"
            held = {name: item for name, item in vars(value).items() if name in ("_lock", "_locked", "_value")}
            return {**self.items(held, path), "waiting": len(getattr(value, "_waiters", None) or ())}
        if kind is Kind.CODE:
            name = getattr(value, "__qualname__", None) or getattr(value, "__name__", "")
            return name if id(value) in modules.paths else [name, self.items(captured(value), path)]
        if kind is Kind.OPAQUE:
            return self.opaque(value, path)
        held = dict(fields(value))
        if is_own(type(value).__module__) and id(type(value)) not in modules.paths:
            held = {**held, "(class)": {name: item for name, item in vars(type(value)).items() if name[:2] != "__"}}
        if isinstance(value, CONTAINERS):
            return [self.items(value, path), self.items(held, path)] if held else self.items(value, path)
        return self.items(held, path)

    def opaque(self, value: Any, path: str) -> Any:
        """Looks into an object that is written in C, as pickle or the garbage collector would."""
        if isinstance(value, GeneratorType):
            return self.items(suspended(value), path)
        if inspect.isasyncgen(value):  # what it awaits belongs to the call that runs it
            return self.items([part for part in suspended(value) if part is not value.ag_await], path)
        if type(value) is CACHE:
            return self.items([part for part in gc.get_referents(value) if not callable(part)], path)
        if isinstance(value, threading.local):
            return "local"  # each call starts with an empty one: see check_locals
        if isinstance(value, Collection):
            return self.items(dict(value.items()) if hasattr(value, "items") else value, path)
        try:
            return self.items(value.__reduce_ex__(2)[1:3], path)
        except (TypeError, NotImplementedError):
            self.unseen.append(f"the {type(value).__name__} at {path.lstrip('.')}")
            return type(value).__name__


encode = json.JSONEncoder(check_circular=False, default=lambda value: Picture(flat=True).of(value)).encode


def first_of(value: Any, *names: str) -> Any:
    return next((part for name in names if (part := getattr(value, name, None)) is not None), None)


def frame_of(generator: Any) -> Any:
    return first_of(generator, "cr_frame", "gi_frame", "ag_frame")


def awaited_by(generator: Any) -> Any:
    return first_of(generator, "cr_await", "gi_yieldfrom", "ag_await")


def suspended(generator: Any) -> list[Any]:
    """Returns all that a generator or a coroutine remembers: its place, the locals it may still use, and its stack."""
    frame = frame_of(generator)
    if frame is None:
        return []
    variables = frame.f_locals
    held = gc.get_referents(frame if sys.version_info < (3, 11) else generator)
    ids = list(map(id, held))
    names = generator.__name__, generator.__qualname__
    tracer = [frame.f_trace] if frame.f_trace else []  # Python 3.10 counts it among what a frame holds
    for known in map(id, (*variables.values(), *names, variables, frame, frame.f_code, frame.f_globals, *tracer)):
        if known in ids:
            index = ids.index(known)
            del ids[index], held[index]
    stack = [part for part in held if part is not frame.f_builtins and not is_code_of(part, frame)]
    while stack and stack[-1] is None:  # the slot for an exception may hold None or nothing
        stack.pop()
    return [*remembered(frame), *stack]


def is_code_of(value: Any, frame: FrameType) -> bool:
    return (value.__code__ if type(value) is FunctionType else value) is frame.f_code


def remembered(frame: FrameType) -> list[Any]:
    code, variables = frame.f_code, frame.f_locals
    live = {name: variables[name] for name in live_names(code, frame.f_lasti) if name in variables}
    return [f"{frame.f_globals.get('__name__')} {code.co_firstlineno} {frame.f_lasti}", live]


@functools.cache
def live_names(code: CodeType, offset: int) -> set[str]:
    """Returns the variables that code may read from an offset on."""
    ahead = [step for step in instructions(code) if step.offset >= offset]
    loop = min((step.argval for step in ahead if step.opcode in JUMPS), default=offset)
    if loop < offset:
        return live_names(code, loop)
    if not {"locals", "vars", "eval"}.isdisjoint(code.co_names):
        return {*code.co_varnames, *code.co_cellvars, *code.co_freevars}
    loads = [step for step in ahead if step.opcode in dis.haslocal and step.opname != "STORE_FAST"]
    # super() reads the first argument without naming it.
    return {*code.co_varnames[:1], *code.co_cellvars, *code.co_freevars, *(n for step in loads for n in named(step))}


JUMPS = frozenset(dis.hasjrel + dis.hasjabs)


def named(step: dis.Instruction) -> tuple[str, ...]:
    """Newer Pythons load two variables with one instruction."""
    return step.argval if isinstance(step.argval, tuple) else (step.argval,)


class Fresh:
    """Numbers the UUIDs and temporary names that the gate has made, so that its dumps repeat."""

    def __init__(self) -> None:
        self.made: set[str] = set()
        folder = re.escape(os.path.join(tempfile.gettempdir(), ""))
        self.pattern = re.compile(rf"[0-9a-f]{{8}}(?:-?[0-9a-f]{{4}}){{4}}[0-9a-f]{{8}}|(?<={folder})[\w-]+")

    def watch(self, function: Any) -> None:
        """Notes what a function returns."""

        def note_made(*given: Any, **named: Any) -> Any:
            value = original(*given, **named)
            self.made.add(getattr(value, "hex", value))
            return value

        original = redirect(function, note_made)

    def is_temporary(self, file: str) -> bool:
        return self.rename(file) != file

    def rename(self, text: str, numbered: bool = True) -> str:
        ids: dict[str, int] = {}

        def name(match: re.Match[str]) -> str:
            key = match[0].replace("-", "")
            if key not in self.made and key[-8:] not in self.made:
                return match[0]
            return f"<id {ids.setdefault(key, len(ids) + 1) if numbered else ''}>"

        return self.pattern.sub(name, text) if self.made else text


fresh = Fresh()

# ---- Module state ----


class Modules:
    """Remembers the globals, class attributes and closures of the user's modules as they were at first.

    Only what has changed since goes into a dump, and a reset puts only that back.
    """

    def __init__(self) -> None:
        self.paths: dict[int, tuple[str, Any]] = {}
        # Each entry is a path, an object, and what that held at first.
        self.containers: list[tuple[str, Any, Any]] = []
        self.objects: list[tuple[str, Any, dict[str, Any]]] = []
        self.opaque: list[tuple[str, Any, Any]] = []

    def adopt(self, value: Any, path: str, inside: bool = False) -> None:
        """Remembers a value and all that it reaches. `inside` says that it is a part of a library's collection."""
        cls = type(value)
        kind = kind_of(cls)
        if kind is Kind.VALUE and is_real_time(value):
            clock.early = path
        if kind in (Kind.VALUE, Kind.INERT) or id(value) in self.paths:
            return
        self.paths[id(value)] = path, value
        if isinstance(value, (type, ModuleType)):
            if is_own(value.__module__ if isinstance(value, type) else value.__name__):
                self.adopt_fields(value, path)
                self.adopt(getattr(value, "__bases__", ()), path)
        elif kind is Kind.CODE:
            if type(value) is FunctionType and is_own(value.__globals__.get("__name__")):
                source.read(value.__code__)
            for name, part in captured(value).items():
                self.adopt(part, f"{path}.{name}")
        elif kind is Kind.TUPLE or (kind is Kind.DATA and isinstance(value, CONTAINERS)):
            self.adopt_items(value, path, inside)
        elif isinstance(value, Lock):
            self.opaque.append((path, value, "free"))
        elif cls is functools.partial:
            self.adopt((value.func, value.args, value.keywords), path)
        elif cls is CACHE or (kind is Kind.OPAQUE and isinstance(value, (Iterator, Collection, random.Random))):
            self.adopt(getattr(value, "__wrapped__", None), path)
            if cls is CACHE:
                value.cache_clear()
            self.opaque.append((path, value, Picture().of(value)))
        # The objects of a framework fill caches of their own, which must not be put back.
        inside = not is_own(cls.__module__) and (inside or isinstance(value, Collection))
        holds_data = inside or is_own(cls.__module__) or cls.__module__.split(".")[0] in PLAIN_MODULES
        if holds_data and kind in (Kind.DATA, Kind.LOCK) and cls not in (Lock, RLock, *CONTAINERS):
            self.adopt_fields(value, path, inside)
            self.adopt(cls, cls.__qualname__)

    def adopt_items(self, container: Any, path: str, inside: bool) -> None:
        for key, item in list(container.items() if isinstance(container, dict) else enumerate(container)):
            if isinstance(container, (dict, list)) and stand_in(item) is not item:
                item = container[key] = stand_in(item)
            elif type(stand_in(item)) in (Lock, RLock) and stand_in(item) is not item:
                gap(f"the lock in {path} was made before fencegate was imported; import fencegate first")
            self.adopt(item, f"{path}.{Picture().key(key)}", inside)
        if isinstance(container, CONTAINERS) and not (path.endswith("(fields)") and "__wrapped__" in container):
            self.containers.append((path, container, contents(container)))

    def adopt_fields(self, holder: Any, path: str, inside: bool = False) -> None:
        for name, item in list(fields(holder).items()):
            if stand_in(item) is not item:
                item = stand_in(item)
                assign(holder, name, item)
            if name[:2] != "__" or name[-2:] != "__" or type(item) is FunctionType:
                self.adopt(item, f"{path}.{name}", inside)
        self.objects.append((path, holder, dict(fields(holder))))

    def changed_fields(self) -> Iterator[tuple[str, Any, str, Any]]:
        nows = map(getattr, map(VALUE, self.objects), itertools.repeat("__dict__"), itertools.repeat(None))
        for path, holder, first in suspects(self.objects, nows):
            now = fields(holder)
            for name in sorted({*now, *first}):
                item, was = now.get(name, MISSING), first.get(name, MISSING)
                # An import or a framework may add to a module or a class at any time.
                added = was is MISSING and (name[:2] == "__" or kind_of(type(item)) in (Kind.CODE, Kind.CLIENT))
                if was is None and STORE and kind_of(type(item)) is Kind.CLIENT:
                    first[name] = item  # a client that is made on first use outlives resets like any other
                    self.paths[id(item)] = f"{path}.{name}", item
                elif not added and not same([item], [was]):
                    yield f"{path}.{name}", holder, name, was

    def changed_containers(self) -> list[tuple[str, Any, Any]]:
        found = suspects(self.containers, map(VALUE, self.containers))
        return [(path, value, first) for path, value, first in found if not same(contents(value), first)]

    def changes(self) -> dict[str, Any]:
        changed = {path: fields(holder).get(name, MISSING) for path, holder, name, _ in self.changed_fields()}
        changed.update((path, value) for path, value, _ in self.changed_containers())
        changed.update((path, value) for path, value, first in self.opaque if Picture().of(value) != first)
        return changed

    def restore(self) -> None:
        for _, holder, name, was in list(self.changed_fields()):
            assign(holder, name, was)
        for _, container, first in self.changed_containers():
            container.clear()
            (container.update if isinstance(container, (dict, set)) else container.extend)(first)
        for path, value, first in self.opaque:
            if hasattr(value, "cache_clear"):
                value.cache_clear()
            elif isinstance(value, Lock) and value.locked():
                value.free()
            elif Picture().of(value) != first:
                gap(f"a reset cannot put back {path}; make it in the gate's __init__")


MISSING = object()
PLAIN_MODULES = ("builtins", "types", "threading", "queue", "sched", "asyncio")
modules = Modules()


VALUE, FIRST = operator.itemgetter(1), operator.itemgetter(2)


def suspects(entries: list[T], nows: Iterator[Any]) -> list[T]:
    """Returns the entries whose first value may differ from that of now. Few do, so the loop is left to C."""
    try:
        return list(itertools.compress(entries, map(operator.ne, nows, map(FIRST, entries))))  # type: ignore[arg-type]
    except Exception:  # noqa: BLE001 (an array or a column expression has no truth value)
        return entries


def contents(container: Any) -> Any:
    return dict(container) if isinstance(container, dict) else (set if isinstance(container, set) else list)(container)


def same(one: Any, other: Any) -> bool:
    try:
        return bool(one == other)
    except Exception:  # noqa: BLE001 (an array or a column expression has no truth value)
        return False


def assign(holder: Any, name: str, value: Any) -> None:
    """Sets or deletes an attribute, even of a frozen object."""
    base: Any = type if isinstance(holder, type) else object
    if value is MISSING:
        base.__delattr__(holder, name)
    else:
        base.__setattr__(holder, name, value)


# ---- SQLite ----

DEFERS = re.compile(r"\s*(begin(?!\s+(immediate|exclusive))|savepoint)", re.IGNORECASE)


def patiently(method: Any) -> Any:
    """Makes a statement that meets another call's transaction block, where SQLite would sleep."""

    def run(target: Any, *arguments: Any) -> Any:
        call = CALL.get()
        connection = getattr(target, "connection", target)
        began = connection.in_transaction
        while True:
            try:
                result = method(target, *arguments)
                break
            except sqlite3.OperationalError as error:
                if "is locked" not in str(error) or not isinstance(call, ThreadCall) or len(server.calls) < 2:
                    raise
            call.block(sys._getframe())
        if not began and connection.in_transaction and call is connection.opened_by:
            connection.is_private = not DEFERS.match(arguments[0])
            call.marked = True
            call.touched = not connection.is_private  # so far the step has only taken the write lock
        elif began and not connection.in_transaction and call is connection.opened_by:
            connection.is_private = False
            call.touched = True
        return result

    return run


class Cursor(sqlite3.Cursor):
    execute = patiently(sqlite3.Cursor.execute)
    executemany = patiently(sqlite3.Cursor.executemany)


class Connection(sqlite3.Connection):
    opened_by: Any = MISSING
    # The call that opened it holds the write lock, so no other can see its statements until it commits.
    is_private = False
    commit = patiently(sqlite3.Connection.commit)
    execute = patiently(sqlite3.Connection.execute)
    executemany = patiently(sqlite3.Connection.executemany)

    def cursor(self, factory: Any = Cursor) -> Any:
        return super().cursor(factory)

    def __exit__(self, kind: object, *_: object) -> Any:
        if kind is None:
            self.commit()
        self.rollback()


class Databases:
    """Lets calls share SQLite connections, and puts their tables in the dump."""

    def __init__(self) -> None:
        self.connections: weakref.WeakSet[Any] = weakref.WeakSet()
        self.files: dict[str, None] = {}

    def connect(self, database: Any, *arguments: Any, **options: Any) -> Any:
        names = ("timeout", "detect_types", "isolation_level", "check_same_thread", "factory", "cached_statements")
        options = {"factory": Connection, **dict(zip(names, arguments)), **options}
        connection = real["connect"](database, **{**options, "timeout": 0, "check_same_thread": False})
        with contextlib.suppress(sqlite3.OperationalError):  # it only saves time, and fails in a transaction
            connection.execute("pragma synchronous = off")
        self.give_clock(connection)
        if type(connection) is Connection and isinstance(CALL.get(), ThreadCall):
            connection.opened_by = CALL.get()
        self.connections.add(connection)
        self.files[file_of(connection)] = None
        return connection

    def give_clock(self, connection: Any) -> None:
        """Replaces SQLite's functions of time, so that 'now' is the gate's."""
        for name in ("date", "time", "datetime", "julianday", "unixepoch", "strftime", "timediff"):
            connection.create_function(name, -1, functools.partial(self.evaluate, name), deterministic=True)
        for name, function in (("date", "date"), ("time", "time"), ("timestamp", "datetime")):
            connection.create_function(f"current_{name}", 0, functools.partial(self.evaluate, function))

    def evaluate(self, function: str, *given: Any) -> Any:
        first = int(function == "strftime")  # its first argument is a format
        values = list(given)
        if len(values) == first or values[first] in ("subsec", "subsecond"):
            values.insert(first, "now")
        values = [2440587.5 + clock.read() / 86400 if str(value).lower() == "now" else value for value in values]
        return self.spare.execute(f"select {function}({','.join('?' * len(values))})", values).fetchone()[0]

    @functools.cached_property
    def spare(self) -> Any:
        """A connection on which the functions of time are still SQLite's own."""
        return real["connect"](":memory:", check_same_thread=False)

    def in_transaction(self) -> list[Any]:
        return list(filter(in_transaction, self.connections))

    def roll_back(self) -> None:
        for connection in self.in_transaction() if self.files else ():
            connection.rollback()

    def tables(self, connection: Any) -> Any:
        if not is_open(connection):
            return "closed"
        cursor = sqlite3.Cursor(connection)
        try:
            names = cursor.execute("select name from sqlite_master where type = 'table'").fetchall()
            return {"(in a transaction)": connection.in_transaction, **{n: self.rows(cursor, n) for (n,) in names}}
        except sqlite3.OperationalError as error:
            return str(error)  # the call that has locked the file is known by what it saw before

    def rows(self, cursor: sqlite3.Cursor, table: str) -> list[str]:
        rows = cursor.execute('select * from "{}"'.format(table.replace('"', '""')))
        return sorted(map(repr, rows), key=lambda row: fresh.rename(row, numbered=False))

    def committed(self) -> Iterator[Any]:
        for file in filter(os.path.exists, self.files):
            with contextlib.closing(real["connect"](file, timeout=0)) as connection:
                yield self.tables(connection)


databases = Databases()


def file_of(connection: Any) -> str:
    return str(sqlite3.Cursor(connection).execute("pragma database_list").fetchone()[2])


def in_transaction(connection: Any) -> bool:
    return is_open(connection) and connection.in_transaction


def is_open(connection: Any) -> bool:
    with contextlib.suppress(sqlite3.ProgrammingError):
        return bool(connection.total_changes >= 0)
    return False


# ---- Lines ----

# Library code that touches only what it is given.
PURE_NAMES = """abs all any bool dict enumerate float frozenset int isinstance len list max min print range repr round
set sorted str sum super tuple zip base64 copy dataclasses datetime decimal hashlib json logging math re time typing
uuid sleep uuid4 connect choose"""
PURE = frozenset(PURE_NAMES.split())
# The methods that are known to change nothing, and those of a cursor that only hand over what it has read.
READERS = frozenset(("get", "keys", "values", "items", "index", "count", "copy"))
FETCHERS = frozenset(("rowcount", "lastrowid", "description", "fetchone", "fetchall", "close", "cursor", "release"))


class Line(NamedTuple):
    """What the rest of a line does, from some instruction on."""

    # Each chain is a variable and the attributes that are taken from it, such as self.store.approve.
    chains: list[list[str]]
    # It assigns a global or a closure variable.
    assigns: bool
    # It works on a value that an earlier line left on the stack, as a for loop does.
    continues: bool
    # It leaves one of the with statements at these offsets.
    leaves: frozenset[int]
    # It may change an object.
    writes: bool


USES_VALUE = re.compile("CALL|SUBSCR|ATTR|METHOD|CONTAINS|BINARY|ITER|SEND|WITH|UNPACK")
CHANGES = re.compile("(STORE|DELETE)_(SUBSCR|SLICE|ATTR|GLOBAL|DEREF)|INPLACE")


@functools.cache
def line_at(code: CodeType, offset: int) -> Line:
    lines = {at: number for start, end, number in code.co_lines() for at in range(start, end, 2)}
    ahead = [step for step in instructions(code) if step.offset >= offset]
    rest = [step for step in ahead if lines[step.offset] == lines[offset]]
    run = list(itertools.takewhile(lambda step: lines[step.offset] == lines[offset], ahead))
    # A with statement ends by calling __exit__ with three Nones.
    nones = "".join("n" if step.argrepr == "None" or step.opname == "DUP_TOP" else "-" for step in run)
    leaves = frozenset(step.offset for step in instructions(code) if "nnn" in nones and ENTERS.match(step.opname))
    depth = depths(code)
    continues = depth.get(offset) != 0 and any(
        step.opname == "FOR_ITER" or depth.get(following(code, step.offset), 0) <= depth.get(offset, 0)
        for step in run[: (nones + "nnn").index("nnn")]
        if USES_VALUE.search(step.opname)
    )
    stores = [step.argval for step in rest if re.fullmatch("(STORE|DELETE)_(GLOBAL|DEREF)", step.opname)]
    assigns = not source.rebound.isdisjoint(stores)
    return Line(chains_of(rest), assigns, continues, leaves, continues or may_write(rest))


ENTERS = re.compile("(BEFORE|SETUP)_WITH|LOAD_SPECIAL")


def chains_of(steps: list[dis.Instruction]) -> list[list[str]]:
    chains: list[list[str]] = []
    chain: list[str] = []
    for step in steps:
        if re.search("LOAD_(FAST|GLOBAL|DEREF|NAME)", step.opname):
            chains += [[name] for name in named(step)]
            chain = chains[-1]
        elif re.fullmatch("(LOAD|STORE|DELETE)_(ATTR|METHOD)", step.opname):
            chain.append(step.argval)
        elif step.opname == "LOAD_SUPER_ATTR":  # it is given self, but reads only the class
            chain = chains.pop() if chains else []
        elif step.opname != "EXTENDED_ARG":
            chain = []
    return chains


def may_write(steps: list[dis.Instruction]) -> bool:
    if any(CHANGES.match(step.opname) or ("BINARY" in step.opname and step.argrepr[-1:] == "=") for step in steps):
        return True
    if not any("CALL" in step.opname for step in steps):
        return False
    # Which name is called is hard to tell, so it takes a known reader and no known writer.
    names = {step.argval for step in steps if re.fullmatch("LOAD_(ATTR|METHOD|GLOBAL)", step.opname)}
    selects = any(step.argrepr.lower().startswith(("'select ", '"select ')) for step in steps)
    methods = {name for name in names if any(hasattr(cls, name) for cls in (*CONTAINERS, Connection))}
    return not (names & (READERS | PURE) or selects) or bool(methods - READERS - ({"execute"} if selects else set()))


@functools.cache
def depths(code: CodeType) -> dict[int, int]:
    """Returns the height of the stack before each instruction that is reached with no exception."""
    steps = {step.offset: (step, after.offset) for step, after in itertools.pairwise(instructions(code))}
    found: dict[int, int] = {}
    todo = [(0, 0)]
    while todo:
        offset, depth = todo.pop()
        if offset in found:
            continue
        found[offset] = depth
        if offset in steps:
            step, after = steps[offset]
            if step.opcode in JUMPS:
                todo.append((step.argval, depth + dis.stack_effect(step.opcode, step.arg, jump=True)))
            if not re.match("RETURN_(VALUE|CONST)|RAISE|RERAISE|JUMP_(FORWARD|BACKWARD|ABSOLUTE)", step.opname):
                todo.append((after, depth + dis.stack_effect(step.opcode, step.arg, jump=False)))
    return found


def reached(frame: FrameType, line: Line) -> Iterator[Any]:
    """Yields the mutable objects and library code that a line can touch. A variable that calls share is MISSING."""
    code, variables = frame.f_code, frame.f_locals
    if line.assigns:
        yield MISSING
    for name, *attributes in line.chains:
        if name not in code.co_varnames and source.may_rebind(name):
            yield MISSING
        value = variables.get(name, frame.f_globals.get(name, frame.f_builtins.get(name)))
        for attribute in attributes:
            owner = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
            if not is_own(value.__module__ if isinstance(value, type) else owner):
                break
            if source.may_rebind(attribute):
                yield value
            part = attribute_of(value, attribute)
            if part is MISSING or type(part) not in (FunctionType, *WRAPPERS) and inspect.isroutine(part):
                break
            value = part
        if not is_harmless(value, attributes[-1] if attributes else ""):
            yield value


def attribute_of(value: Any, name: str) -> Any:
    """Looks an attribute up without running any code."""
    for holder in (value, *(value if isinstance(value, type) else type(value)).__mro__):
        if name in fields(holder):
            return fields(holder)[name]
    return MISSING


def is_harmless(value: Any, attribute: str) -> bool:
    """Says that using a value touches nothing shared. The user's functions are judged by their own lines."""
    cls = type(value)
    if cls in SCALARS or cls in WRAPPERS:
        return True
    if kind_of(cls) is Kind.CODE:
        module = getattr(value, "__module__", None)
        if cls is ModuleType:
            return value.__name__ in PURE or (value.__name__ in ("sqlite3", __name__) and attribute in PURE)
        if module in ("builtins", __name__):
            is_error = isinstance(value, type) and issubclass(value, BaseException)
            is_bound = cls is BuiltinFunctionType and value.__self__ is not builtins
            return is_error or (value.__name__ in PURE and not is_bound)
        return module in PURE or value is sqlite3.connect or (is_own(module) and cls is not MethodType)
    if isinstance(value, (sqlite3.Connection, sqlite3.Cursor, Lock)):
        connection: Any = getattr(value, "connection", value)
        is_private = getattr(connection, "is_private", False) and connection.opened_by is CALL.get()
        return attribute in FETCHERS or (is_private and attribute != "commit" and in_transaction(connection))
    return is_constant(value) or cls is sqlite3.Row or cls.__module__ == "logging"


def touches(frame: FrameType, line: Line) -> bool:
    return line.continues or bool(line.leaves) or next(reached(frame, line), None) is not None


def rest_of_line(frame: FrameType) -> Line:
    """Returns what a line does after the call or the yield that it stands at."""
    return line_at(frame.f_code, following(frame.f_code, frame.f_lasti))


@functools.cache
def following(code: CodeType, offset: int) -> int:
    return next((step.offset for step in instructions(code) if step.offset > offset), offset)


# ---- Calls ----


class Call:
    """A request that has not ended. One of this class runs on the main thread, and can pause only at a yield."""

    def __init__(self, number: int, op: str, arguments: tuple[Any, ...]) -> None:
        self.number = number
        self.op = op
        self.arguments = arguments
        self.abandoned = False
        self.generator: Any = None
        # The state that it last gave fencesim, if it could give one.
        self.state: str | None = None
        # It has passed a place where it could have paused, but where no other call could have told.
        self.marked = False
        # It has touched nothing shared since its last mark.
        self.idle = False
        # It has read the clock since it last slept, and how often it has slept after doing so.
        self.read_clock = False
        self.polls = 0
        # It has paused since it last slept.
        self.paused = False
        # It has drawn a random number in this step, so a sleep may have any length.
        self.drew = False
        # The timeouts that its client library has set on a statement.
        self.limits: list[Limit] = []

    @contextlib.contextmanager
    def queueing(self, queues: bool) -> Iterator[None]:
        """Notes the order in which calls wait for a condition or a semaphore, which the dump must show."""
        server.queue += [self] * queues
        try:
            yield
        finally:
            server.queue = [call for call in server.queue if call is not self]

    def advance(self) -> Reply:
        """Runs a generator to its next mark, passing those before which the step touched nothing shared."""
        for passed in range(100):
            # Only a history's first run is traced.
            self.idle = traced = not STORE and passed not in server.notes
            sys.settrace(self.watch if traced else None)
            try:
                mark = next(self.generator)
            finally:
                sys.settrace(None)
            if mark == BLOCKED or STORE or not server.notes.setdefault(passed, self.idle):
                break
            self.marked = True
        return waiting(mark == BLOCKED, self.generator.gi_frame)

    def watch(self, frame: FrameType, event: str, _: Any) -> Any:
        if self.idle and event != "return" and runs_own(frame):
            line = line_at(frame.f_code, frame.f_lasti) if event == "line" else rest_of_line(frame)
            self.idle = not touches(frame, line)
        return self.watch if self.idle and runs_own(frame) else None

    def start(self) -> None:
        try:
            result = getattr(server.gate, self.op)(*self.arguments)
        except Exception as error:  # noqa: BLE001 (whatever a gate raises is its answer)
            server.end(self, broke(error))
            return
        if type(result) is GeneratorType:
            self.generator = result
            self.resume(0)
        else:
            server.end(self, self.returned(result))

    def resume(self, choice: int) -> None:
        """Takes a step of a gate with marks that needs no thread."""
        try:
            reply = self.advance()
        except StopIteration as end:
            server.end(self, self.returned(end.value))
        except Exception as error:  # noqa: BLE001 (whatever a gate raises is its answer)
            server.end(self, broke(error))
        else:
            server.wait(self, reply)

    def returned(self, result: Any) -> Reply:
        if type(result) not in SCALARS and is_unrun(result):
            return {"error": f"{self.op} returned a {type(result).__name__} that nothing would run"}
        reply = {"result": result} if self.op == "label" else {"auths": result} if self.op == "seal" else {}
        return {**reply, "marked": True} if self.marked else reply

    def memory(self) -> Any:
        """Returns all that the paused call remembers, or None if some of it is out of sight."""
        return self.generator

    def abandon(self) -> None:
        with contextlib.suppress(Exception):
            self.generator.close()


def current_call() -> Any:
    """Returns the call whose code is running, on whichever thread, or None."""
    return CALL.get() or server.inline


def waiting(blocked: bool, frame: FrameType) -> Reply:
    if blocked:
        return {"blocked": True, "did": f"is blocked at {place(frame)}"}
    return {"paused": True, "did": f"pauses at {place(frame)}"}


def choosing(n: int, frame: FrameType) -> Reply:
    return {"paused": True, "choices": n, "did": f"chooses at {place(frame)}"}


# ---- Threads ----

REAL_LOCK, REAL_START = _thread.allocate_lock, threading.Thread.start
MAIN = _thread.get_ident()
# How long a call waits for a library's own thread before it counts as blocked, in seconds.
GRACE = 0.1


class ThreadCall(Call):
    """A call on a thread of its own, which runs only when fencesim says so."""

    def __init__(self, number: int, op: str, arguments: tuple[Any, ...]) -> None:
        super().__init__(number, op, arguments)
        self.orders: SimpleQueue[int] = SimpleQueue()
        self.finished = REAL_LOCK()
        self.finished.acquire()
        # Whether this step has touched anything shared. Until it has, a pause would add nothing.
        self.touched = False
        # How many shared lines it has run, and how many it had run when each of its frames began.
        self.touches = 0
        self.began: list[int] = []
        # The dump as it was before the first line of this step that could write.
        self.before: Any = MISSING
        self.reply: Reply = {}
        # The frame in which it is paused at the start of a line, or is blocked by the lock that it wants.
        self.frame: FrameType | None = None
        self.wants: Lock | None = None
        self.locks: list[Lock] = []
        # Those of its locks that it took in a with statement, and where such statements are.
        self.entered: list[Lock] = []
        self.lock_sites: set[tuple[CodeType, int]] = set()
        # The top of its stack while it is paused.
        self.paused_in: FrameType | None = None
        # How often owns() has been asked, which tells its notes apart.
        self.looks = 0
        # How many more lines it may run to unwind, once it is abandoned.
        self.grace = 200

    def start(self) -> None:
        if not spare_threads:
            spare_threads.append(SimpleQueue())
            _thread.start_new_thread(work, (spare_threads[0],))
        spare_threads.pop().put(self)

    def run(self) -> None:
        CALL.set(self)
        try:
            sys.settrace(self.trace if server.preempts else None)
            result = getattr(server.gate, self.op)(*self.arguments)
            sys.settrace(None)
            self.reply = self.returned(self.follow(result) if type(result) is GeneratorType else result)
        except BaseException as error:  # noqa: BLE001 (whatever a gate raises is its answer)
            sys.settrace(None)
            self.reply = broke(error)

    def follow(self, generator: Any) -> Any:
        self.generator = generator
        try:
            while True:
                self.hold(self.advance())
        except StopIteration as end:
            return end.value
        finally:
            generator.close()

    def hold(self, reply: Reply) -> int:
        if guard.candidates is not None:  # it is only being tried
            self.abandoned = "blocked" in reply
            choice = 0
        elif not self.abandoned:
            self.idle = False
            self.before = MISSING
            self.paused_in = sys._getframe()
            server.wait(self, reply)
            choice = self.orders.get()
        if self.abandoned:
            raise Abandoned
        return choice

    def resume(self, choice: int) -> None:
        self.orders.put(choice)

    def block(self, frame: FrameType, blocked: bool = True) -> None:
        self.hold(waiting(blocked, next(filter(runs_own, callers(frame)), frame)))

    def wait_for(self, lock: Lock, frame: FrameType, blocked: bool) -> None:
        self.frame = next(f for f in callers(frame) if f.f_globals is not globals() and f.f_code is not ENTER)
        self.wants = lock
        self.block(frame, blocked)
        self.frame = self.wants = None

    def choose(self, n: int, frame: FrameType) -> int:
        return self.hold(choosing(n, frame))

    def trace(self, frame: FrameType, event: str, _: Any) -> Any:
        """Pauses before each of the user's lines that touches shared data, except a step's first."""
        if event == "call":
            # A pause inside an import would keep the module's lock.
            if not runs_own(frame) or frame.f_code.co_name == "<module>":
                return None
            self.began.append(self.touches)
        elif event == "line":
            self.touch(frame, line_at(frame.f_code, frame.f_lasti), frame)
        elif event == "return" and self.began.pop() != self.touches and frame.f_back and runs_own(frame.f_back):
            # The rest of the caller's line gets no event of its own, as in `self.rows[key] = self.make()`.
            self.touch(frame.f_back, rest_of_line(frame.f_back), None)
        return self.trace

    def touch(self, frame: FrameType, line: Line, start: FrameType | None) -> None:
        values = list(reached(frame, line))
        # A store's errors unwind a call by themselves, and raising at the end of a `with` would skip its rollback.
        # So there a call gets some lines of grace, which only one that tries again for ever uses up.
        self.grace -= self.abandoned
        if self.abandoned and (not STORE or self.grace < 0 or server.remembers(values)):
            raise Abandoned
        if STORE:  # the store's proxy pauses statements, so only the gate's memory counts
            pauses = server.remembers(values)
        elif (values and not self.owns(values)) or line.continues or not self.only_unlocks(frame, line):
            only_locks = (
                bool(values) and not line.continues and all(kind_of(type(value)) is Kind.LOCK for value in values)
            )
            pauses = only_locks or self.is_exposed(frame, line)
        else:
            return
        if pauses and self.touched:
            self.frame = start
            self.hold(waiting(False, frame))
            self.frame = None
            if not STORE and guard.lock in self.locks:
                self.is_exposed(frame, line)
        self.touched = self.touched or bool(values) or not STORE
        self.touches += 1

    def is_exposed(self, frame: FrameType, line: Line) -> bool:
        """Says whether anything could come between this shared line and the one before.

        If every call holds one lock for all its shared lines, no other call can get in between them. Only a
        crash can, and that matters only between two writes.
        """
        if guard.candidates is not None:
            guard.candidates.intersection_update(self.locks)
        if not guard.lock:
            return True
        if guard.lock not in self.locks:
            gap(f"{place(frame)} touches shared data without the lock that guards it everywhere else")
            return True
        self.marked = True
        key = "wrote", self.touches
        if line.writes and key not in server.notes:
            now = server.snapshot()
            self.before = now if self.before is MISSING else self.before
            server.notes[key] = now != self.before
        return line.writes and bool(server.notes[key])

    def only_unlocks(self, frame: FrameType, line: Line) -> bool:
        """Says that any with statement that a line leaves is a lock's. Nobody can tell if that comes sooner."""
        return all((frame.f_code, offset) in self.lock_sites for offset in line.leaves if offset < frame.f_lasti)

    def owns(self, values: list[Any]) -> bool:
        """Says that the values are flat containers that neither the gate nor another call can reach."""
        if not all(type(value) in (list, set, dict) for value in values):
            return False
        self.looks += 1
        key = "owns", self.looks
        if key not in server.notes or guard.candidates is not None:
            others = [
                call.paused_in for call in server.calls.values() if isinstance(call, ThreadCall) and call is not self
            ]
            frames = [frame for top in others for frame in callers(top) if runs_own(frame)]
            picture = server.shared(tables=False)[1]
            picture.of([dict(frame.f_locals) for frame in frames])
            items = [item for value in values for item in (value.values() if type(value) is dict else value)]
            reachable = any(id(value) in picture.paths or id(value) in modules.paths for value in values)
            server.notes[key] = not reachable and all(map(is_constant, items))
        return bool(server.notes[key])

    def memory(self) -> Any:
        """Python hides a running frame's stack, so this gives up unless the stack holds only entered locks."""
        if self.generator:
            return None if self.generator.gi_running else self.generator
        if not self.frame:
            return None
        frames = list(itertools.takewhile(lambda frame: frame.f_code is not RUN, callers(self.frame)))
        hidden = -len(self.entered)
        for frame in frames:
            code, offset = frame.f_code, frame.f_lasti
            if not runs_own(frame) or code.co_flags & inspect.CO_GENERATOR or not CALLS_BACK.isdisjoint(code.co_names):
                return None
            if frame is not self.frame:  # the result of the call that it is making will be on its stack
                offset = following(code, offset)
            if frame is not self.frame or self.wants:
                hidden -= 1
            hidden += depths(code).get(offset, len(frames) + len(self.entered) + 1)
        return None if hidden else [self.entered, self.wants, [remembered(frame) for frame in frames]]

    def abandon(self) -> None:
        self.orders.put(0)
        self.finished.acquire()
        self.free_locks()

    def free_locks(self) -> None:
        for lock in list(self.locks):
            lock.free()


RUN, ENTER = ThreadCall.run.__code__, threading.Condition.__enter__.__code__
CALLS_BACK = frozenset(("map", "filter", "sorted", "sort", "min", "max", "reduce", "iter", "itertools"))


def work(calls: SimpleQueue[ThreadCall]) -> None:
    """Runs one call after another. A thread is used only once if it could remember something in a local."""
    reused = not STORE and "local" not in source.names
    while True:
        call = calls.get()
        call.run()
        if reused:
            spare_threads.append(calls)
        elif "local" in source.names and not call.abandoned:
            check_locals()
        server.end(call, call.reply)
        call.finished.release()
        if not reused:
            return


def check_locals() -> None:
    """A server's next call on this thread would find what a call leaves in a threading.local."""
    for path, value in server.reachable():
        left = vars(value).values() if isinstance(value, threading.local) else ()
        if any(item is not None and kind_of(type(item)) is not Kind.CLIENT for item in left):
            gap(f"a call leaves data in the threading.local at {path.lstrip('.')}, which the dump cannot see")


# The threads that wait for a call, each as the queue that it reads.
spare_threads: list[SimpleQueue[ThreadCall]] = []


# ---- Locks ----


class Lock:
    """A threading.Lock that tells fencesim when a call waits for it. Other threads wait as usual."""

    reentrant = False

    def __init__(self) -> None:
        self.real = REAL_LOCK()
        self.owner: Any = None
        self.depth = 0
        # A read must not wait for a paused call, so it passes the user's locks as if they were free.
        self.passes = 0

    def acquire(self, blocking: bool = True, timeout: float | None = -1) -> bool:
        timeout = -1 if timeout is None else timeout
        call = CALL.get()
        me = call if isinstance(call, ThreadCall) else _thread.get_ident()
        if me is call and (not blocking or timeout >= 0):
            guard.distrust(self)
        if self.reentrant and self.owner == me:
            self.depth += 1
            return True
        if not self.real.acquire(False):
            if not blocking:
                return False
            if me == MAIN and isinstance(self.owner, Call) and (not STORE or runs_own(user_of_lock())):
                self.passes += 1
                return True
            if isinstance(call, ThreadCall):
                with call.queueing(self.owner is call):  # a Condition makes each waiter wait for a lock of its own
                    acquired = self.wait(call, timeout)
            else:
                acquired = self.real.acquire(True, timeout)
            if not acquired:
                return False
        self.owner = me
        self.depth = 1
        if isinstance(call, ThreadCall):
            call.locks.append(self)
        return True

    def wait(self, call: ThreadCall, timeout: float) -> bool:
        # A short timeout may run out at any time, and a long one by the clock. A pool's is taken never to.
        timed = timeout >= 0 and is_timed(user_of_lock())
        if STORE and timeout >= 0 and user_of_lock().f_globals["__name__"].startswith("concurrent.futures"):
            other_clock(f"{culprit()} waits with a timeout for a thread", "use asyncio for that")
        with contextlib.closing(clock.sleep(call, timeout)) as sleep:
            for blocked in itertools.chain([next(sleep, False)], sleep) if timed else itertools.repeat(True):
                others = [thread.ident for thread in threading.enumerate() if thread.ident != MAIN]
                may_come = others and self.owner in (call, *others)  # a library's own thread may release it
                if may_come and self.real.acquire(True, GRACE if len(server.calls) > 1 or timed else timeout):
                    return True
                call.wait_for(self, sys._getframe(), bool(blocked))
                if self.real.acquire(False):
                    return True
        return False

    def release(self) -> None:
        call = CALL.get()
        if self.passes and _thread.get_ident() == MAIN:
            self.passes -= 1
        elif self.depth > 1:
            self.depth -= 1
        elif not (isinstance(call, ThreadCall) and call.abandoned and self.owner is not call):  # a restart has freed it
            self.free()

    def free(self) -> None:
        if isinstance(self.owner, ThreadCall):
            self.owner.locks.remove(self)
        self.owner = None
        self.depth = 0
        self.real.release()

    def locked(self) -> bool:
        return self.real.locked()

    def __enter__(self) -> bool:
        self.acquire()
        if isinstance(self.owner, ThreadCall) and self.owner is CALL.get():
            self.owner.entered.append(self)
            frame = user_of_lock()
            self.owner.lock_sites.add((frame.f_code, frame.f_lasti))
        return True

    def __exit__(self, *_: object) -> None:
        call = CALL.get()
        if isinstance(call, ThreadCall) and self in call.entered:
            call.entered.remove(self)
        self.release()

    def _at_fork_reinit(self) -> None:
        Lock.__init__(self)


class RLock(Lock):
    """A threading.RLock, with the three methods that threading.Condition needs of one."""

    reentrant = True

    def _is_owned(self) -> bool:
        return self.owner in (CALL.get() or MISSING, _thread.get_ident()) or self.passes > 0

    def _release_save(self) -> int:
        depth = self.depth
        self.free()
        return depth

    def _acquire_restore(self, depth: int) -> None:
        self.acquire()
        self.depth = depth


def user_of_lock() -> FrameType:
    locking = (__name__, "threading", "queue", "asyncio.locks")
    frames = list(callers(sys._getframe()))
    return next((frame for frame in frames if frame.f_globals.get("__name__") not in locking), frames[0])


def one_is_a_lock(cls: Any, value: Any = 1, *_: Any, **__: Any) -> Any:
    """Makes the user's Semaphore(1) a Lock, which the search knows much more about."""
    is_plain = cls.__module__ == "threading" and runs_own(sys._getframe(1))
    return Lock() if is_plain and value == 1 else object.__new__(cls)


class Guard:
    """The one lock that every call holds for all its shared lines, if there is one. Few pauses are needed under it."""

    def __init__(self) -> None:
        self.lock: Lock | None = None
        self.path = ""
        # While discover() tries the gate, these are the locks that could still be that one.
        self.candidates: set[Lock] | None = None

    def all_locks(self) -> dict[str, Lock]:
        return {path: value for path, value in server.reachable() if isinstance(value, Lock)}

    def discover(self) -> None:
        locks = self.all_locks()
        self.candidates = set(locks.values())
        for op, *arguments in server.trial():
            if hasattr(server.gate, op):
                contextvars.copy_context().run(ThreadCall(0, op, tuple(arguments)).run)
        self.path = min((path for path, lock in locks.items() if lock in self.candidates), default="")
        self.candidates = None

    def find(self) -> None:
        """Looks the lock up again, since a reset or a restart may have made a new one."""
        if self.path:
            self.lock = self.all_locks().get(self.path)

    def distrust(self, lock: Lock) -> None:
        """A call that need not wait for a lock can tell that another holds it, so that lock is no guard."""
        if self.candidates is not None:
            self.candidates.discard(lock)
        if lock is self.lock:
            gap("a call tries a lock without waiting for it, though every other call waits")


guard = Guard()

# ---- Coroutines ----


class Strand(NamedTuple):
    """A task that is held where it waits, until fencesim resumes its call."""

    awaited: Any
    release: asyncio.Future[int]
    frame: FrameType
    choices: int = 0
    # What ends its sleep. A short one also ends once no other task of its call can go on or waits for the store.
    alarm: Timer | None = None

    def sleeps(self) -> bool:
        return self.alarm is not None and self.alarm.due > clock.now


class TaskCall(Call):
    """A call on the event loop, with the tasks that it has started."""

    def __init__(self, number: int, op: str, arguments: tuple[Any, ...]) -> None:
        super().__init__(number, op, arguments)
        self.coroutine: Any = None
        self.wants: asyncio.Lock | None = None
        self.tasks: set[asyncio.Task[Any]] = set()
        self.held: list[Strand] = []
        self.offered: list[Strand] = []
        # Where it has called choose(), and what that gave it to await.
        self.choices: list[tuple[str, Any]] = []
        # How many of its tasks wait for a socket or a thread.
        self.outside = 0
        self.running = True
        self.reply: Reply | None = None

    def start(self) -> None:
        token = CALL.set(self)
        server.loop.create_task(self.run())
        CALL.reset(token)

    async def run(self) -> None:
        try:
            result = self.coroutine = getattr(server.gate, self.op)(*self.arguments)
            if type(result) is GeneratorType:
                result = await self.follow(result)
            self.reply = self.returned(await result if inspect.isawaitable(result) else result)
        except BaseException as error:  # noqa: BLE001 (whatever a gate raises is its answer)
            self.reply = broke(error)

    async def follow(self, generator: Any) -> Any:
        try:
            while True:
                await self.hold(BLOCKED if next(generator) == BLOCKED else None, generator.gi_frame)
        except StopIteration as end:
            return end.value

    async def hold(self, awaited: Any, frame: FrameType, choices: int = 0, alarm: Timer | None = None) -> int:
        strand = Strand(awaited, server.loop.create_future(), frame, choices, alarm)
        self.held.append(strand)
        try:
            return await strand.release
        finally:
            self.held.remove(strand)

    def choose(self, n: int, frame: FrameType) -> Any:
        choice = self.hold(None, frame, n)
        self.choices.append((place(frame), choice))
        return choice

    def ready(self) -> list[Strand]:
        """Returns the tasks that can go on, with those that would only try a lock again last."""
        ready = [strand for strand in self.held if not asyncio.isfuture(strand.awaited) or strand.awaited.done()]
        awake = [strand for strand in ready if not strand.sleeps()]
        if all(strand.awaited is BLOCKED for strand in awake):
            awake += [strand for strand in ready if strand.sleeps() and strand.awaited is not BLOCKED]
        return sorted(awake, key=lambda strand: strand.awaited is BLOCKED)

    def report(self) -> None:
        """Replies if the call has ended or can be resumed. The loop has nothing to run by now."""
        if self.reply is not None:
            if self.held or any(any(map(runs_own, awaiting(task.get_coro()))) for task in self.tasks):
                gap(
                    f"{self.op} leaves a task behind, which fencesim cannot order; await it, or run it from background()"
                )
            for where, choice in self.choices:
                if inspect.getcoroutinestate(choice) == inspect.CORO_CREATED:
                    gap(f"the choice at {where} is never made; in an async gate, write await choose(n)")
            for strand in self.held:
                strand.release.cancel()
            server.end(self, self.reply)
        elif self.held and not self.outside:
            self.running = False
            ready = self.ready()
            self.offered = [strand for strand in ready if strand.choices][:1] or ready
            first = (self.offered or self.held)[0]
            if first.choices:
                server.wait(self, choosing(first.choices, first.frame))
            else:
                server.wait(self, waiting(not ready or first.awaited is BLOCKED, first.frame))

    def resume(self, choice: int) -> None:
        self.running = True
        if STORE and (self.outside or self.is_overdue()):  # one that waits for its store is only resumed to time out
            server.loop.call_soon(self.time_out)
            return
        if self.offered and self.offered[0].choices:
            self.offered[0].release.set_result(choice)
            return
        ready = self.ready()
        if len(ready) > 1 and self.offered:  # tasks that wait side by side may go on in any order
            self.offered = []
            self.running = False
            server.wait(self, choosing(len(ready), ready[0].frame))
        elif ready:
            ready[choice].release.set_result(0)

    def is_overdue(self) -> bool:
        return any(timer.work or self.outside for timer in clock.overdue(self))

    def time_out(self) -> None:
        """Runs the timers that have waited for the call to move, and ends the sleeps that are over."""
        for strand in self.held:
            if self.outside and strand.alarm and not strand.sleeps():
                strand.release.set_result(0)
        clock.fire(clock.overdue(self), lambda work: work())

    def overtake(self) -> bool:
        """While one task waits for the store, the others go on with no pause. This says whether any has."""
        if not (STORE and self.outside):
            return False
        woken = [strand for strand in self.ready() if not (strand.awaited is BLOCKED or strand.alarm or strand.choices)]
        for strand in woken:
            strand.release.set_result(0)
        return bool(woken)

    def memory(self) -> Any:
        """A future hides what it will bring, so this gives up unless the call's one task waits for none."""
        if len(self.tasks) != 1 or len(self.held) != 1 or asyncio.isfuture(self.held[0].awaited):
            return None
        if type(self.coroutine) is GeneratorType:
            return self.coroutine
        memories: list[Any] = [self.wants]
        coroutine = self.coroutine
        while (frame := frame_of(coroutine)) and (runs_own(frame) or frame.f_globals is vars(contextlib)):
            awaited = awaited_by(coroutine)
            memories += [part for part in suspended(coroutine) if part is not awaited]
            coroutine = behind(awaited)
        last = getattr(coroutine, "__qualname__", "")
        return memories if last in ("sleep", "acquire_async", "_ContextManagerMixin.__aenter__") else None

    def abandon(self) -> None:
        while self.tasks:
            for task in self.tasks:
                task.cancel()
            server.loop.run_until_complete(asyncio.wait(self.tasks, timeout=GRACE))


def awaiting(coroutine: Any) -> list[FrameType]:
    """Returns the frames of a suspended coroutine, the outermost first."""
    frames = []
    while frame := frame_of(coroutine):
        frames.append(frame)
        if frame.f_code is Stepwise.__await__.__code__:
            coroutine = frame.f_locals["self"].coroutine
        else:
            coroutine = behind(awaited_by(coroutine))
    return frames


def behind(awaited: Any) -> Any:
    """An async generator, as in `async with`, is awaited through an object that has no frame."""
    wrappers = ("async_generator_asend", "async_generator_athrow", "anext_awaitable", "coroutine_wrapper")
    return behind(gc.get_referents(awaited)[0]) if type(awaited).__name__ in wrappers else awaited


def is_gathering(future: Any) -> bool:
    return type(future).__name__ == "_GatheringFuture"


def discard(coroutine: Any) -> None:
    """Closes a coroutine and those that it was given. Python warns of each that is cut off before it starts."""
    given = list(coroutine.cr_frame.f_locals.values()) if getattr(coroutine, "cr_frame", None) else []
    for each in (coroutine, *filter(inspect.iscoroutine, given)):
        each.close()


# A wait within one of these modules is for a socket, though it may be by way of an event or a task.
AWAITS_SOCKETS = ("asyncio.streams", "asyncio.base_events", "psycopg.waiting")


class Stepwise:
    """Runs a task's coroutine, and holds it wherever it waits for something inside the process."""

    def __init__(self, call: TaskCall, coroutine: Any, timed: bool) -> None:
        self.call = call
        # The code that started the task lives by the gate's clock.
        self.timed = timed
        self.coroutine = coroutine
        # What the user's code last awaited outside the process. It pauses once, however often that suspends.
        self.last: Any = None

    async def run(self) -> Any:
        frame = getattr(self.coroutine, "cr_frame", None)
        if frame and (runs_own(frame) or frame.f_code.co_name == "wait_for"):
            await self.call.hold(None, frame)  # a new task starts only after the loop has had a turn
        return await self

    def __await__(self) -> Generator[Any, None, Any]:
        error: BaseException | None = None
        while True:
            try:
                awaited = self.coroutine.throw(error) if error else self.coroutine.send(None)
            except StopIteration as end:
                return end.value
            finally:
                server.loop.wake()
            try:
                error = None
                yield from self.wait(awaited)
            except (Exception, asyncio.CancelledError) as thrown:  # noqa: BLE001 (it is the coroutine's to handle)
                error = thrown

    def wait(self, awaited: Any) -> Generator[Any, None, None]:
        """Decides from the task's stack what kind of wait this is."""
        call = self.call
        frames = awaiting(self.coroutine)
        own = [frame for frame in frames if runs_own(frame)]
        packages = [frame.f_globals["__name__"] for frame in frames]
        names = {frame.f_code.co_name for frame in frames if frame.f_globals["__name__"].startswith("asyncio.")}
        waiter = next((f for f in reversed(frames) if not f.f_globals["__name__"].startswith("asyncio.")), None)
        direct = waiter is None or runs_own(waiter) or waiter.f_code is TaskCall.run.__code__
        joins = isinstance(awaited, asyncio.Task) or is_gathering(awaited)
        joins = joins or "_wait" in names or ("wait_for" in names and sys.version_info < (3, 12))
        does_io = any(package in AWAITS_SOCKETS for package in packages)
        inside = joins or "sleep" in names or not (does_io or server.loop.expects_input())
        queues = not does_io and ("asyncio.locks" in packages or "asyncio.queues" in packages)
        sleeps = "sleep" in names
        # With a store, a driver's waits are part of its statements, which the proxy holds.
        counts = direct or not STORE or (sleeps and waiter is not None and is_timed(waiter))
        if call.abandoned or call.reply is not None or (waiter and waiter.f_code is TaskCall.hold.__code__):
            yield awaited
        elif queues or (inside and counts):
            delay = frames[-1].f_locals.get("delay", 0) if sleeps else None
            if sleeps and "h" in frames[-1].f_locals:
                frames[-1].f_locals["h"].cancel()  # that is the loop's own timer for the sleep
            yield from self.wait_inside(awaited, (own or frames)[-1], delay, queues)
        elif joins:
            yield awaited
        else:
            in_store = STORE and any(package.startswith(STORE_PACKAGES) for package in packages)
            inner = [*frames, awaited][frames.index(own[-1]) + 1] if own else self.last
            if inner is not self.last and not in_store:
                self.last = inner
                yield from call.hold(None, own[-1]).__await__()
                if awaited is None or awaited.done():
                    return
                awaited._asyncio_future_blocking = True
            yield from self.wait_outside(awaited)

    def wait_inside(
        self, awaited: Any, frame: FrameType, delay: float | None, queues: bool
    ) -> Generator[Any, None, None]:
        """Holds the task while it sleeps, or waits for something that another task does."""
        call = self.call
        slept = over = False
        alarm = None
        try:
            if delay is not None:
                seconds = SHORT if call.drew else delay
                if awaited:
                    awaited.set_result(None)  # the gate's clock takes the place of the loop's
                for alarm in clock.sleep(call, delay):
                    slept = True
                    yield from call.hold(BLOCKED, frame, alarm=alarm).__await__()
                if STORE and not slept and len(call.tasks) > 1:
                    alarm = clock.set(seconds, None, lambda: over)
            if not slept:
                with call.queueing(queues):
                    yield from call.hold(awaited if delay is None else None, frame, alarm=alarm).__await__()
        except asyncio.CancelledError:
            if awaited:
                awaited.cancel()
            raise
        finally:
            over = True

    def wait_outside(self, awaited: Any) -> Generator[Any, None, None]:
        """Lets the task wait for a socket or a thread."""
        self.call.outside += 1
        try:
            yield awaited
        finally:
            self.call.outside -= 1


async def acquire_async(lock: Any) -> bool:
    """Replaces asyncio.Lock.acquire, so that a call blocks, a read passes, and a restart frees the lock."""
    call = CALL.get()
    if call is None and runs_own(user_of_lock()):
        passed.append(lock)
        return True
    while isinstance(call, TaskCall) and lock.locked() and not call.abandoned:  # any waiter may come next
        call.wants = lock
        await call.hold(BLOCKED, user_of_lock())
        call.wants = None
    await REAL_ACQUIRE(lock)
    if call:
        holders[lock] = call
    return True


def release_async(lock: Any) -> None:
    if lock in passed:
        passed.remove(lock)
    else:
        holders.pop(lock, None)
        REAL_RELEASE(lock)


REAL_ACQUIRE, REAL_RELEASE = asyncio.Lock.acquire, asyncio.Lock.release
# The locks that a read has passed without taking them, and the call that holds each other one.
passed: list[asyncio.Lock] = []
holders: dict[Any, Call] = {}


def run_timed(callback: Any, *arguments: Any) -> None:
    """Marks a callback as one that lives by the gate's clock. That of anyio looks at the time again."""
    callback(*arguments)


class Loop(asyncio.SelectorEventLoop):
    """An event loop that the server turns by hand, and that knows which call each task belongs to."""

    _ready: deque[Any]
    _selector: Any

    def __init__(self) -> None:
        super().__init__()
        self.waits = False

    def create_task(self, coro: Any, **options: Any) -> Any:
        call = CALL.get()
        for_socket = any(frame.f_globals.get("__name__") == "psycopg.waiting" for frame in callers(sys._getframe()))
        if not isinstance(call, TaskCall) or call.reply is not None or for_socket:
            if getattr(coro, "cr_frame", None) and runs_own(coro.cr_frame):
                gap(
                    f"the gate runs {coro.__name__} as a task of its own, which fencesim cannot order; run it from background()"
                )
            return super().create_task(coro, **options)
        task = super().create_task(Stepwise(call, coro, is_timed(sys._getframe(1))).run(), **options)
        call.tasks.add(task)
        task.add_done_callback(call.tasks.discard)
        task.add_done_callback(lambda _: discard(coro))
        # Otherwise asyncio logs the error of each task whose statement a reset has refused.
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return task

    def run_in_executor(self, executor: Any, func: Any, *arguments: Any) -> Any:  # type: ignore[override]
        """The loop would seem to have settled while psycopg cancels a statement on a thread, so that runs here."""
        if not any(frame.f_code.co_name == "cancel_safe" for frame in callers(sys._getframe())):
            return super().run_in_executor(executor, func, *arguments)
        done = self.create_future()
        done.set_result(func(*arguments))
        return done

    def time(self) -> float:
        """A deadline must have passed once its timer has run, even if a store's clock has yet to move."""
        timed = is_timed(sys._getframe(1))
        return clock.read() + clock.lag / 1000 if timed else float(real["monotonic"]())

    def call_later(self, delay: float, callback: Any, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        setter = sys._getframe(1)
        if setter.f_code is asyncio.sleep.__code__ or not is_timed(setter):  # Stepwise sees to a call's sleeps
            return self.set_real_timer(real["monotonic"]() + delay, callback, arguments, options)
        return self.set_timer(delay, callback, arguments)

    def call_at(self, when: float, callback: Any, *arguments: Any, **options: Any) -> Any:  # type: ignore[override]
        if not is_timed(sys._getframe(1)):
            return self.set_real_timer(when, callback, arguments, options)
        return self.set_timer(when - clock.seconds() - clock.lag / 1000, run_timed, (callback, *arguments))

    def set_real_timer(self, when: float, callback: Any, arguments: tuple[Any, ...], options: Any) -> Any:
        call = CALL.get()
        if not (STORE and call and is_statement_timeout(callback)):
            return super().call_at(when, callback, *arguments, **options)
        handle = asyncio.TimerHandle(when, callback, arguments, self)
        fire = functools.partial(self.call_soon, callback, *arguments)
        call.limits = [*live_limits(call), Limit(round(when - real["monotonic"](), 2), fire, handle.cancelled)]
        return handle

    def set_timer(self, delay: float, callback: Any, arguments: tuple[Any, ...]) -> asyncio.TimerHandle:
        handle = asyncio.TimerHandle(clock.seconds() + delay, callback, arguments, self)
        clock.set(delay, functools.partial(callback, *arguments), handle.cancelled)
        return handle

    def default_exception_handler(self, context: dict[str, Any]) -> None:
        # A call that is cut off leaves cancellations and unread futures behind.
        if not isinstance(context.get("exception"), asyncio.CancelledError) and not is_gathering(context.get("future")):
            super().default_exception_handler(context)

    def expects_input(self) -> bool:
        return threading.active_count() > 1 or (not STORE and len(self._selector.get_map()) > 1)

    def wake(self) -> None:
        if self.waits:
            self.stop()

    def settle(self) -> None:
        """Runs until nothing can run without further input."""
        while True:
            self.stop()
            self.run_forever()
            if not self._ready:
                return

    def wait(self) -> None:
        """Runs until a call has moved or a request has come."""
        self.waits = True
        self.run_forever()
        self.waits = False


# ---- The clock ----

# The clock stands at this Unix time, in milliseconds, until fencesim moves it.
START = int(os.environ.get("FENCESIM_NOW") or 1_830_000_000_000)
# A sleep of up to this many seconds only lets others run, which a pause does at no cost.
SHORT = 1
# A call that has read the clock between this many short sleeps is waiting for time to pass. A store's
# proxy finds out sooner if it waits for a row or a key.
POLLS = 250
# These packages read the clock or wait on behalf of whoever called them.
PLUMBING = ("threading", "queue", "sched", "asyncio", "async_timeout", "anyio", "contextlib")
# These keep the real time, so that no jump makes a connection or a pool time out.
UNTIMED = (
    *(__name__, "logging", "structlog", "loguru", "concurrent", "socket", "ssl", "selectors", "subprocess"),
    *("http.client", "urllib3", "requests.sessions", "httpx", "httpcore", "aiohttp", *DRIVERS),
    *("sqlalchemy.pool", "sqlalchemy.util", "sqlalchemy.engine", "sqlalchemy.dialects", "sqlalchemy.sql.compiler"),
    *("django.db.backends", "playhouse.pool"),
    *(["uuid"] if STORE else []),  # fencesim renames a store's ids itself
)
# The originals of the functions that have been replaced.
real: dict[str, Any] = {}


@functools.cache
def within(module: str, packages: tuple[str, ...]) -> bool:
    return f"{module}.".startswith(tuple(f"{package}." for package in packages))


def is_timed(frame: FrameType) -> bool:
    """Says whether the code that runs in a frame, or that it works for, lives by the gate's clock."""
    # Python's own waits keep the real time where no jump could end them: off a call's thread, or on another loop.
    if frame.f_globals.get("__name__") in ("threading", "queue") and not isinstance(CALL.get(), ThreadCall):
        return False
    if frame.f_code is asyncio.BaseEventLoop.time.__code__:
        if frame.f_back and runs_own(frame.f_back) and server.gate is not None:
            gap(f"{place(frame.f_back)} reads the clock of an event loop of its own; make the gate's methods async")
        return False
    for caller in callers(frame):
        module = caller.f_globals.get("__name__", "")
        if caller.f_code is Stepwise.__await__.__code__:
            return bool(caller.f_locals["self"].timed)
        if caller.f_code is run_timed.__code__:
            return True
        if not within(module, PLUMBING):
            is_policy = module.endswith((".lock", ".retry"))  # its waits decide for the gate, as in redis.lock
            return is_own(module) or is_policy or not within(module, UNTIMED)
    return False


def is_real_time(value: Any) -> bool:
    """Says that a value looks like a time or a deadline that was taken from the real clock a moment ago."""
    if isinstance(value, datetime.datetime) and value.microsecond and value.year > 2000:
        value = value.timestamp()
    if type(value) is not float or value == round(value, 3) or value < 60:
        return False
    return bool(
        abs(value - real["time"]()) < 86400 < abs(value - START / 1000) or abs(value - real["monotonic"]()) < 60
    )


class Timer(NamedTuple):
    due: int
    call: Call | None
    # It is None for a call that sleeps.
    work: Callable[[], Any] | None
    cancelled: Callable[[], bool]


class Clock:
    """The gate's time and its timers."""

    def __init__(self) -> None:
        # The Unix time, and how far it has jumped since the reset, in milliseconds. Timers go by the jumps.
        self.unix = START
        self.now = 0
        # The fractions of seconds that the timers have had, but not a store's clock.
        self.lag = 0
        self.timers: list[Timer] = []
        # It has been read since the last reply.
        self.used = False
        # The name of a variable that was set from the real clock.
        self.early = ""

    def read(self) -> float:
        """Returns the Unix time. The monotonic clocks give it too, so fencesim knows their values for times."""
        if call := current_call():
            call.read_clock = True
        if call or _thread.get_ident() == MAIN:
            self.used = True
        if self.early:
            gap(f"{self.early} was set from the real clock; import fencegate before the module that sets it")
        return self.seconds()

    def seconds(self) -> float:
        return self.unix / 1000

    def set(self, seconds: float, work: Callable[[], Any] | None, cancelled: Callable[[], bool]) -> Timer:
        self.used |= STORE  # so that time can pass before the call's first statement
        due = self.now + max(1, round(seconds * 1000))
        self.timers.append(Timer(due, current_call(), work, cancelled))
        return self.timers[-1]

    def pending(self) -> list[Timer]:
        self.timers = sorted((timer for timer in self.timers if not timer.cancelled()), key=lambda timer: timer.due)
        return self.timers

    def sleep(self, call: Call, seconds: float) -> Generator[Timer, None, None]:
        """Yields each time that a sleeping call is blocked, with the timer that it waits for.

        One that polls the clock waits for any change. A sleep with jitter would never repeat, so it counts as short.
        """
        polls = call.read_clock and 0 < seconds <= SHORT and not call.drew
        call.polls += polls
        # Each round that pauses adds states, so then a second one is enough.
        polls &= call.polls > (1 if call.paused and not STORE else POLLS)
        long = seconds > SHORT and not call.drew
        call.read_clock = call.paused = call.drew = False
        if long:
            over = False
            alarm = self.set(seconds, None, lambda: over or call.abandoned)
            try:
                while self.now < alarm.due:
                    yield alarm
            finally:
                over = True
        elif polls:
            yield Timer(self.now, call, None, lambda: True)

    def advance(self, millis: int, unix: int | None) -> Reply:
        """Moves the clock, and runs each timer that is due to its end."""
        due = [timer for timer in self.pending() if timer.due <= self.now + millis]
        locked = any(isinstance(call, ThreadCall) and call.locks for call in server.calls.values())
        if any(timer.work for timer in due) and (locked or holders or databases.in_transaction()):
            if not STORE:
                return {"unsupported": True}  # a timer might have to wait for that call
            due = [timer for timer in due if not timer.work]  # the store has jumped, so the timer comes late
        self.now += millis
        self.lag += millis % 1000 if STORE else 0
        self.unix = unix or self.unix + millis
        # With a store, a call may be in the middle of a statement, so its timers wait until it next moves.
        due = [timer for timer in due if not (STORE and self.is_awaited(timer))]
        return {"did": "a timer runs"} if self.fire(due, server.finish) else {}

    def is_awaited(self, timer: Timer) -> bool:
        return isinstance(timer.call, TaskCall) and timer.call.reply is None

    def fire(self, timers: list[Timer], run: Callable[[Any], Any]) -> bool:
        self.timers = [timer for timer in self.timers if not any(timer is fired for fired in timers)]
        return bool([run(timer.work) for timer in timers if timer.work and not timer.cancelled()])

    def overdue(self, call: Call) -> list[Timer]:
        return [timer for timer in self.pending() if timer.call is call and timer.due <= self.now]

    def left(self) -> list[int]:
        """Returns the milliseconds after which a jump reaches each timer."""
        return [timer.due - self.now for timer in self.pending() if timer.due > self.now or not self.is_awaited(timer)]

    def picture(self, shared: Picture | None) -> list[str]:
        """Words the timers for a dump. Two of a kind stand for any more, or the dump would never repeat."""
        words = []
        for timer in self.pending():
            when = f"left {max(0, timer.due - self.now)}" if STORE else f"due {timer.due}"
            work = shared and Picture(shared).of(timer.work)
            words.append(encode([when, timer.call and [timer.call.op, timer.call.arguments], work]))
        return sorted(word for i, word in enumerate(words) if words[:i].count(word) < 2)

    def reset(self) -> None:
        self.unix = START
        self.now = self.lag = 0
        # A UUID with a time in it never goes back behind the last one.
        vars(uuid).update(_last_timestamp=None, _last_timestamp_v6=None, _last_timestamp_v7=None)


clock = Clock()


def sleep(seconds: float) -> None:
    call = current_call()
    if call and call.abandoned:
        raise Abandoned
    if isinstance(call, ThreadCall) and (seconds <= SHORT or is_timed(sys._getframe(1))):
        for _ in clock.sleep(call, seconds):
            call.block(sys._getframe())
            call.touched = False
    elif call and is_timed(sys._getframe(1)):
        if next(clock.sleep(call, seconds), False):
            gap(f"a call waits for time at {place(sys._getframe(1))}, where it cannot pause; await asyncio.sleep there")
            clock.unix += round(seconds * 1000)  # so that it ends
    else:
        real["sleep"](seconds)


# ---- A client's own timeouts ----


class Limit(NamedTuple):
    """A client library's timeout on a statement. It runs out only when fencesim says so."""

    seconds: float
    fire: Callable[[], Any]
    cancelled: Callable[[], bool]


def live_limits(call: Call) -> list[Limit]:
    return sorted((limit for limit in call.limits if not limit.cancelled()), key=lambda limit: limit.seconds)


def is_statement_timeout(callback: Any) -> bool:
    """Says whether the timer that is being set is that of a driver's connection, and not of its pool."""
    if getattr(callback, "__name__", "") != "_on_timeout":
        return False
    modules = (frame.f_globals.get("__name__", "") for frame in callers(sys._getframe()))
    setter = next((module for module in modules if not within(module, (__name__, *PLUMBING))), "")
    return within(setter, DRIVERS) and setter.endswith((".connection", ".prepared_stmt"))


# The sockets whose timeouts have run out.
expired: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def expire(connection: socket.socket) -> None:
    expired.add(connection)
    connection.shutdown(socket.SHUT_RD)  # that wakes the thread which reads it


def watch_sends(name: str) -> None:
    """A socket's timeout is noted before the statement leaves, as fencesim may ask for it at once."""
    original = getattr(socket.socket, name)

    def send(connection: socket.socket, *given: Any) -> Any:
        if isinstance(call := CALL.get(), ThreadCall):
            call.limits = []
            if (seconds := connection.gettimeout()) and is_store(connection.getpeername()):
                call.limits = [Limit(seconds, functools.partial(expire, connection), lambda: connection in expired)]
        return original(connection, *given)

    assign(socket.socket, name, send)


def watch_receives(name: str) -> None:
    original = getattr(socket.socket, name)

    def receive(connection: socket.socket, *given: Any) -> Any:
        if isinstance(call := CALL.get(), ThreadCall) and call.limits and connection.gettimeout():
            select.select([connection], [], [])
            if connection in expired:
                raise TimeoutError("timed out")
        return original(connection, *given)

    assign(socket.socket, name, receive)


# ---- Other clocks ----

# No jump moves the clock of another process, of a server that is no store, or of native code. Nothing shows
# whether such a clock decides anything, so only the user's word lets a gate that reaches one pass.
REAL_CLOCK = bool(os.environ.get("FENCESIM_REAL_CLOCK"))
# These start a process or connect for ends of their own, such as to learn the name of the system.
BYSTANDERS = ("importlib", "platform", "uuid", "ctypes.util", "logging", "structlog", "loguru")
# The functions by which native code asks for the time.
ASKS_FOR_TIME = re.compile(
    rb"clock_gettime|gettimeofday|timespec_get|_clock3now|_absolute_time|GetSystemTime|\0_?time\0"
)
# These have native code that does, though only for timeouts, seeds and the like, or for what BYPASSES finds.
TIMELESS = (
    *("numpy", "pandas", "scipy", "pyarrow", "pydantic_core", "msgspec", "orjson", "cryptography", "bcrypt", "lxml"),
    *("uvloop", "gevent", "greenlet", "psutil", "coverage", "sqlalchemy", "psycopg_binary", "psycopg_c", *DRIVERS),
)
# Code that has one of these calls whatever native code it likes, or has pydantic's own look at the time.
NATIVE_NAMES = {"ctypes", "CDLL", "LibraryLoader", "cffi", "FFI", "FutureDatetime", "PastDatetime"}
# These leave all to a shared library, where neither the question nor the connection shows.
NATIVE_DATABASES = ("apsw", "duckdb")
NATIVE_DRIVERS = ("MySQLdb", "mariadb", "pyodbc", *([] if STORE else ["psycopg", "psycopg2"]))


def other_clock(what: str, remedy: str = "take the time from Python") -> None:
    if not REAL_CLOCK:
        gap(f"{what}, whose clock no jump moves; {remedy}, or state with --real-clock that time decides nothing there")


def culprit() -> str:
    """Words where the running code is in the user's, or returns "" if it works for a bystander."""
    for frame in callers(sys._getframe(2)):
        if runs_own(frame):
            return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"
        if within(frame.f_globals.get("__name__", ""), BYSTANDERS) or "socketpair" in frame.f_code.co_name:
            return ""
    return "a library"


def watch_starts(function: Any) -> None:
    """Watches a function that starts a process. One that helps to make the gate only counts if it goes on running."""

    def start(*given: Any, **named: Any) -> Any:
        if server.gate is not None and server.gate is not MISSING and (where := culprit()):
            other_clock(f"{where} starts a process")
        return original(*given, **named)

    original = redirect(function, start)


def has_child() -> bool:
    with contextlib.suppress(AttributeError, ChildProcessError):  # not every system can tell
        return os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
    return False


def watch_connects(name: str) -> None:
    original = getattr(socket.socket, name)

    def connect(connection: socket.socket, address: Any) -> Any:
        if where := culprit():
            check_peer(where, connection, address)
        return original(connection, address)

    assign(socket.socket, name, connect)


def is_store(address: Any) -> bool:
    stores = " ".join(os.environ.get(name, "") for name in ("DATABASE_URL", "REDIS_URL"))
    return bool(STORE and isinstance(address, tuple) and re.search(rf":{address[1]}\b", stores))


def check_peer(who: str, connection: socket.socket, address: Any) -> None:
    if connection.type == socket.SOCK_STREAM and not is_store(address):
        other_clock(f"{who} connects to a server", "name it with --store")


def check_open_connections() -> None:
    """Finds those that native code has made, or that are older than this module."""
    for number in map(int, os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ()):
        with contextlib.suppress(OSError):  # it has been closed, or is not connected
            if number > 2 and stat.S_ISSOCK(os.fstat(number).st_mode):
                blocks = os.get_blocking(number)
                with socket.socket(fileno=os.dup(number)) as connection:
                    os.set_blocking(number, blocks)  # a default timeout would have changed that
                    if isinstance(peer := connection.getpeername(), tuple):
                        check_peer("the gate", connection, peer)


@functools.cache
def has_native_clock(module: str) -> bool:
    if module.partition(".")[0] in sys.stdlib_module_names or within(module, TIMELESS):
        return False
    file = inspect.getattr_static(sys.modules.get(module), "__file__", None)
    if not isinstance(file, str) or not file.endswith(tuple(EXTENSION_SUFFIXES)):
        return module in NATIVE_DATABASES
    with open(file, "rb") as binary, mmap.mmap(binary.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return module in NATIVE_DATABASES or bool(ASKS_FOR_TIME.search(content))


def look_for_other_clocks() -> None:
    """Finds them by the user's code, and by what the process has loaded and left running."""
    if source.bypasses:
        other_clock(f"{source.bypasses} asks numpy or a signal for the time")
    named = [value if isinstance(value, (type, ModuleType)) else type(value) for _, value in modules.paths.values()]
    used = source.names.union(value.__name__ for value in named)
    native = [*used & NATIVE_NAMES, *filter(has_native_clock, list(sys.modules))]
    if native:
        other_clock(f"the gate uses native code ({min(native)})")
    if "connect" in source.names and not sys.modules.keys().isdisjoint(NATIVE_DRIVERS):
        other_clock("the gate connects to a database", "name it with --store")
    if has_child():
        other_clock("the gate keeps a process running")
    check_open_connections()


# ---- Python's library ----

# Nothing here is changed outside fencesim, so a service may import this module in production.


class MethodDef(ctypes.Structure):
    """CPython's PyMethodDef, which says how a function that is written in C is called."""

    _fields_ = (("name", ctypes.c_char_p), ("code", ctypes.c_void_p), ("flags", ctypes.c_int), ("doc", ctypes.c_char_p))


def redirect(function: Any, replacement: Callable[..., Any]) -> Any:
    """Makes a function call its replacement, and returns a copy of the original.

    It is changed in place, since any module may hold it already, as a default argument for example.
    """
    if type(function) is FunctionType:
        original = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
        function.__code__ = (lambda *given, _to, **named: _to(*given, **named)).__code__
        function.__kwdefaults__ = {"_to": replacement}
        return original
    # Make a built-in that only calls the replacement, and have the two trade their insides.
    takes_anything = 3  # METH_VARARGS | METH_KEYWORDS
    call = ctypes.cast(ctypes.pythonapi.PyObject_Call, ctypes.c_void_p)
    definition = MethodDef(function.__name__.encode(), call, takes_anything)
    make = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.py_object)
    module = function.__module__ or function.__self__.__module__
    twin = make(("PyCFunction_NewEx", ctypes.pythonapi))(ctypes.addressof(definition), replacement, module)
    insides = ctypes.c_char * (BuiltinFunctionType.__basicsize__ - object.__basicsize__)
    one, other = (insides.from_address(id(each) + object.__basicsize__) for each in (function, twin))
    one.raw, other.raw = other.raw, one.raw
    REDIRECTED.append((definition, function, twin))
    return twin


# What redirect() has changed must never be freed.
REDIRECTED: list[Any] = []


def force(cls: type, name: str, value: Any) -> None:
    """Sets an attribute of a class that is written in C."""
    gc.get_referents(vars(cls))[0][name] = value
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(cls))


def check_thread(thread: Any) -> None:
    """Reports a thread that is to run the user's code, since no search can order its steps."""
    target = getattr(thread, "_target", None) or getattr(thread, "function", None) or thread.run
    module = getattr(target, "__module__", None) or ""
    if is_own(module) or within(module, SCHEDULERS) or (runs_own(sys._getframe(2)) and not thread.ident):
        report_thread(getattr(target, "__name__", "code"))


# These run the user's jobs on a thread, perhaps so seldom that no check would see it.
SCHEDULERS = ("sched", "schedule", "apscheduler", "timeloop")


def report_thread(name: str) -> None:
    gap(f"the gate runs {name} on a thread or a timer, which fencesim cannot order; run that work from background()")


def start_thread(thread: threading.Thread) -> None:
    if isinstance(thread, threading.Timer) and type(thread).run is threading.Timer.run and is_timed(sys._getframe(1)):
        start_timer(thread)
    else:
        check_thread(thread)
        REAL_START(thread)


def start_timer(thread: threading.Timer) -> None:
    """Puts a timer on the gate's clock. It gets no thread, so there is none to wait for."""
    work = functools.partial(thread.function, *thread.args, **thread.kwargs)
    timer = clock.set(thread.interval, work, thread.finished.is_set)
    vars(thread).update(join=lambda timeout=None: None, is_alive=lambda: timer in clock.pending())


def watch_pool(frame: FrameType, *_: Any) -> None:
    """Traces every other thread, to see the user's code run in a library's pool."""
    if runs_own(frame):
        report_thread(frame.f_code.co_name)


def open_file(original: Any, *given: Any, **named: Any) -> Any:
    mode = given[1] if len(given) > 1 else named.get("flags", named.get("mode", "r"))
    writes = mode & (os.O_WRONLY | os.O_RDWR | os.O_CREAT) if isinstance(mode, int) else set(mode) & set("wax+")
    if writes and current_call() and not hasattr(server.gate, "dump"):
        packages = {frame.f_globals.get("__name__", "").split(".")[0] for frame in callers(sys._getframe())}
        if packages.isdisjoint(INERT_PACKAGES):
            gap("the gate writes to a file, which its dump cannot see; return what the file holds from dump()")
    return original(*given, **named)


# What the user's modules may have taken before this one was imported, and what replaces it.
REPLACED: list[tuple[Any, Any]] = [(threading.Lock, Lock), (threading.RLock, RLock)]
REAL_LOCKS = {type(REAL_LOCK()): Lock, type(threading.RLock()): RLock}


def stand_in(value: Any) -> Any:
    """Returns the helper's version of a lock or a connection, and anything else as it is."""
    for original, replacement in REPLACED:
        if value is original:
            return replacement
    if inspect.isbuiltin(value) and type(value.__self__) in REAL_LOCKS:  # a Condition keeps its lock's methods
        return getattr(stand_in(value.__self__), value.__name__)
    if type(value) in REAL_LOCKS:
        REPLACED.append((value, REAL_LOCKS[type(value)]()))
    elif type(value) is sqlite3.Connection and is_open(value):
        copy = databases.connect(file_of(value) or ":memory:", isolation_level=value.isolation_level)
        copy.row_factory = value.row_factory
        if not file_of(value):
            value.backup(copy)
        REPLACED.append((value, copy))
    else:
        return value
    return REPLACED[-1][1]


def watch_draws(name: str) -> None:
    """Notes each use of one of the two methods that all of `random` rests on."""
    original = getattr(random.Random, name)

    def draw(generator: Any, *given: Any) -> Any:
        if call := current_call():
            call.drew = True
        return original(generator, *given)

    assign(random.Random, name, draw)
    redirect(getattr(random, name), MethodType(draw, random._inst))


def read_mtime(field: Any, status: os.stat_result) -> Any:
    reader = next(frame for frame in callers(sys._getframe(1)) if frame.f_globals is not vars(genericpath))
    if runs_own(reader) and server.gate is not None:
        other_clock(f"{place(reader)} reads the time of a file", "keep the time in the file or its name")
    return field.__get__(status)


def take_over_clocks() -> None:
    """Makes every clock of Python's library the gate's."""
    if "sleep" in real:
        return

    def replace(name: str, answer: Callable[..., Any], reads: Callable[..., Any] = lambda *_: True) -> None:
        def read(*given: Any) -> Any:
            timed = reads(*given) and is_timed(sys._getframe(1))
            return answer(clock.read(), *given) if timed else real[name](*given)

        if hasattr(time, name):
            real[name] = redirect(getattr(time, name), read)

    for name in ("time", "monotonic", "perf_counter", "clock_gettime"):
        replace(name, lambda now, *_: now)
        replace(f"{name}_ns", lambda now, *_: round(now * 1000) * 10**6)
    replace("gmtime", lambda now, *_: real["gmtime"](now), lambda at=None: at is None)
    replace("localtime", lambda now, *_: real["localtime"](now), lambda at=None: at is None)
    replace("ctime", lambda now, *_: real["ctime"](now), lambda at=None: at is None)
    replace("asctime", lambda now: real["ctime"](now), lambda *given: not given)
    replace("strftime", lambda now, form: real["strftime"](form, real["localtime"](now)), lambda _, *at: not at)
    real["sleep"] = redirect(time.sleep, sleep)
    real["times"] = redirect(os.times, lambda: os.times_result((*real["times"]()[:4], clock.read())))
    if not STORE:  # uuid1 would ask the system for the time and its address
        vars(uuid).update(_generate_time_safe=None, _load_system_functions=lambda: None, _node=1)

    methods: dict[tuple[type, str], Callable[..., Any]] = {
        (datetime.date, "today"): lambda cls: cls.fromtimestamp(clock.read()),
        (datetime.datetime, "now"): lambda cls, tz=None: cls.fromtimestamp(clock.read(), tz),
        (datetime.datetime, "utcnow"): lambda cls: cls.now(datetime.timezone.utc).replace(tzinfo=None),
    }
    # Each use of a class's method makes a new function, so those that modules hold have to be searched for.
    held = [value for value in gc.get_objects() if type(value) is BuiltinFunctionType]
    for (cls, name), method in methods.items():
        method.__module__ = "datetime"
        force(cls, name, classmethod(method))
        for function in held:
            if function.__name__ == name and isinstance(function.__self__, type) and issubclass(function.__self__, cls):
                redirect(function, MethodType(method, function.__self__))
    for name in [name for name in vars(os.stat_result) if re.match("st_.*time", name)]:
        force(os.stat_result, name, property(functools.partial(read_mtime, vars(os.stat_result)[name])))


def take_over() -> None:
    """Replaces the parts of Python's library that fencesim must see."""
    load = SourceFileLoader.exec_module

    def load_and_adopt(loader: Any, module: ModuleType) -> None:
        load(loader, module)
        if is_own(module.__name__):
            modules.adopt(module, module.__name__)

    vars(threading).update(Lock=Lock, RLock=RLock, _allocate_lock=Lock)
    real["connect"] = redirect(sqlite3.connect, databases.connect)
    if not STORE:  # fencesim renames a store's ids itself, together with those in memory
        for name in vars(uuid).keys() & {"uuid1", "uuid4", "uuid6", "uuid7"}:
            fresh.watch(getattr(uuid, name))
    fresh.watch(tempfile._RandomNameSequence.__next__)  # type: ignore[attr-defined]
    take_over_clocks()
    watch_draws("random")
    watch_draws("getrandbits")
    for module in (builtins, io, os):
        vars(module).update(open=functools.partial(open_file, module.open))
    for module in (os, *filter(None, map(sys.modules.get, ("_posixsubprocess", "_winapi")))):
        for name in vars(module).keys() & {"system", "fork", "forkpty", "posix_spawn", "fork_exec", "CreateProcess"}:
            watch_starts(getattr(module, name))
    watch_connects("connect")
    watch_connects("connect_ex")
    if STORE:
        watch_sends("send")
        watch_sends("sendall")
        watch_receives("recv")
        watch_receives("recv_into")
    assign(threading.Thread, "start", start_thread)
    assign(asyncio.Lock, "acquire", acquire_async)
    assign(asyncio.Lock, "release", release_async)
    assign(threading.Semaphore, "__new__", staticmethod(one_is_a_lock))
    assign(SourceFileLoader, "exec_module", load_and_adopt)
    threading.settrace(watch_pool)
    warnings.filterwarnings("ignore", "coroutine .* was never awaited")  # each reset may cut a call off before an await
    for thread in threading.enumerate()[1:]:
        check_thread(thread)


# ---- A gate's own terms ----


def slips(name: str) -> set[str]:
    """Two names share one of these if a letter was added, lost, changed or moved, or "check" put in front."""
    plain = name.lower().replace("_", "").removeprefix("check")
    return {plain[:i] + plain[i + 1 :] for i in range(len(plain) + 1)}


def actions_of(gate: Any) -> list[str]:
    names = getattr(gate, "actions", None) or []
    if not isinstance(names, (list, tuple, set, frozenset)) or not all(isinstance(name, str) for name in names):
        raise TypeError('actions must be a list of the names of methods, such as ["renew"]')
    return sorted(names)


def look_for_unrun(gate: Any) -> None:
    """Finds what is meant as a promise or an action, but could never fail or be sent."""
    for name in (*PROMISES, *actions_of(gate)):
        if (name not in PROMISES or hasattr(gate, name)) and not callable(getattr(gate, name, None)):
            raise TypeError(f"the gate's {name} would never be run: it must be a method")
    if sys.flags.optimize and any(hasattr(gate, name) for name in PROMISES):
        gap("Python leaves out every assert under -O or PYTHONOPTIMIZE, so the gate's own promises cannot fail")
    for name in dir(gate):
        value = inspect.getattr_static(gate, name, None)
        lists_methods = isinstance(value, (list, tuple, set)) and any(hasattr(gate, str(item)) for item in value)
        for meant in ("actions",) if lists_methods else PROMISES if inspect.isroutine(value) else ():
            if not name.startswith("_") and not hasattr(gate, meant) and slips(name) & slips(meant):
                gap(f"the gate's {name} is never used: call it {meant}, or something else if it is not meant as that")


# ---- The server ----


@functools.lru_cache(4096)
def parse(line: bytes) -> tuple[str, int, int, tuple[Any, ...]]:
    """A search sends the same few requests again and again, so they are remembered."""
    request = json.loads(line)
    arguments = tuple(request[key] for key in ("attempt", "generation", "hash", "label") if key in request)
    if request["op"] == "advance":
        arguments = request.get("ms", 0), request.get("now")
    return request.get("name", request["op"]), request.get("call", 0), request.get("choice", 0), arguments


def broke(error: BaseException) -> Reply:
    # PostgreSQL gives up a transaction that lost to another, and expects it to be tried again.
    states = {getattr(cause, name, None) for cause in (error, error.__cause__) for name in ("sqlstate", "pgcode")}
    if isinstance(error, Failed) or states & {"40001", "40P01"}:
        return {"failed": True}
    if isinstance(error, Declined):
        return {"declined": True}
    return {"error": located(error)}


def located(error: BaseException) -> str:
    """Words an error with the last of the user's lines that it passed."""
    where = ""
    trace = error.__traceback__
    while trace:
        if runs_own(trace.tb_frame):
            where = f" at {os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno}"
        trace = trace.tb_next
    return f"{error!r}{where}"


# Text that may be a time or a random id. A call that remembers any gives no state, as that would never repeat.
UNREPEATABLE = re.compile(r"[ \"]\d+\.\d|\d{5}|\d\d:\d\d|[0-9a-f]{12}|datetime\.")


class Server:
    """Answers fencesim's requests with one gate."""

    def __init__(self) -> None:
        self.new_gate: Callable[[], Any] = object
        self.gate: Any = None
        self.actions: list[str] = []
        # The globals of the gate's own file.
        self.home: dict[str, Any] = {}
        self.calls: dict[int, Call] = {}
        # A crash runs no `finally`, so the calls that it cuts off are kept until the next reset.
        self.cut_off: list[Call] = []
        # The calls that wait for a condition, a semaphore or a queue, the longest waiting first.
        self.queue: list[Call] = []
        # How calls run, which meet() decides: on the loop, on threads, or else inline.
        self.asynchronous = self.threaded = self.preempts = False
        # The call whose step is running on the main thread.
        self.inline: Any = None
        # A reset puts the user's modules back, unless the gate has its own dump and so answers for them itself.
        self.restores = True
        # How many modules there were at the last look for other clocks.
        self.imported = 0
        self.output = -1
        self.replies: SimpleQueue[str] = SimpleQueue()
        # A hash of the steps since the reset. Equal histories go alike, so what was worked out for the last
        # step of each is kept in its notes.
        self.history = 0
        self.all_notes: dict[int, dict[Any, Any]] = {}
        self.notes: dict[Any, Any] = {}

    @functools.cached_property
    def loop(self) -> Loop:
        loop = Loop()
        asyncio.set_event_loop(loop)
        return loop

    def answer(self, line: bytes) -> str:
        """Returns the reply to a request. With a store, a call writes its own when it is ready."""
        op, number, choice, arguments = parse(line)
        try:
            if op == "read":
                return self.text(self.finish(self.gate.read, *arguments))
            if op == "dump":
                timers = {"timers": clock.left()} if clock.timers else {}
                return fresh.rename(self.text({"state": self.dump(), **timers}))
            if op == "overdue":
                call = self.calls[number]
                return self.text({"paused": isinstance(call, TaskCall) and call.is_overdue()})
            if op == "patience":
                return self.text({"timers": [limit.seconds * 1000 for limit in live_limits(self.calls[number])]})
            if op == "time_out":
                for limit in live_limits(self.calls[number])[:1]:
                    limit.fire()
                return ""
            if op == "invariant":
                return self.text(self.hold(op))
            self.history = hash((self.history, line))
            if op == "at_rest":
                return self.text(self.hold(op))
            if op == "advance" and not number:
                return self.text(clock.advance(*arguments))
            if not number:
                return self.text(self.manage(op))
            if op == "background" and not hasattr(self.gate, op):
                return self.text({"unsupported": True, "call": number})
            return self.step(op, number, choice, arguments)
        except Exception as error:  # noqa: BLE001 (whatever a gate raises is its answer)
            return self.text({**broke(error), "call": number})

    def hold(self, promise: str) -> Reply:
        """Runs invariant or at_rest. One that returns its finding instead of asserting it must not pass."""
        try:
            result = self.finish(getattr(self.gate, promise))
        except Exception as error:  # noqa: BLE001 (whatever a gate raises is its answer)
            return {"broken": located(error)}
        return {} if result is None or result is True else {"broken": f"it returned {result!r}"}

    def text(self, reply: Any) -> str:
        if not isinstance(reply, dict):
            reply = Picture(flat=True).of(reply)
        if "call" in reply and not (STORE and reply["call"]):
            del reply["call"]
        if len(sys.modules) != self.imported:
            look_for_other_clocks()
            self.imported = len(sys.modules)
        if clock.used:
            reply = {**reply, "clock": True}
            clock.used = False
        return encode({**reply, "gap": gaps[0]} if gaps else reply) + "\n"

    def finish(self, method: Any, *arguments: Any) -> Any:
        """Runs a method that is no call to its end, though it yields or is async."""

        async def on_loop(result: Any) -> Any:
            result = method(*arguments) if result is MISSING else result
            if inspect.isasyncgen(result):
                result = [_ async for _ in result] and None
            return await result if inspect.isawaitable(result) else result

        result = MISSING if self.asynchronous else method(*arguments)
        if type(result) is dict or result is None:
            return result
        if result is MISSING or inspect.isawaitable(result) or inspect.isasyncgen(result):
            result = self.loop.run_until_complete(on_loop(result))
        try:
            while type(result) is GeneratorType:
                if next(result) == BLOCKED:
                    raise RuntimeError(f"{result.__name__} is blocked, but only calls can wait for others")
        except StopIteration as end:
            result = end.value
        return self.finish(lambda: result) if is_unrun(result) else result

    # Calls

    def step(self, op: str, number: int, choice: int, arguments: tuple[Any, ...]) -> str:
        if len(self.all_notes) > 1 << 18:
            self.all_notes.clear()
        self.notes = self.all_notes.setdefault(self.history, {})
        if op != "resume":
            kind = TaskCall if self.asynchronous else ThreadCall if self.threaded else Call
            self.calls[number] = kind(number, op, arguments)
        call = self.calls[number]
        self.inline = call if type(call) is Call else None
        if op == "resume":
            call.resume(choice)
        else:
            call.start()
        self.inline = None
        if self.asynchronous:
            self.settle()
            while self.replies.empty() and not STORE:
                self.loop.wait()
                self.settle()
        return "" if STORE else self.replies.get()

    def settle(self) -> None:
        if self.asynchronous:
            self.loop.settle()
            running = [call for call in self.calls.values() if isinstance(call, TaskCall) and call.running]
            while any(call.overtake() for call in running):
                self.loop.settle()
            for call in running:
                call.report()

    def await_request(self) -> None:
        """Lets the calls on the loop go on, as their store answers them, until fencesim writes again."""
        self.loop.add_reader(0, self.loop.wake)
        self.settle()
        while not select.select([0], [], [], 0)[0]:
            self.loop.wait()
            self.settle()
        self.loop.remove_reader(0)

    def wait(self, call: Call, reply: Reply) -> None:
        """Replies for a call that pauses or is blocked."""
        call.paused = True
        call.drew = False
        if not STORE and self.restores:
            if "state" not in self.notes:
                self.notes["state"] = self.state_of(call)
            call.state = self.notes["state"]
            if call.state:
                reply["state"] = call.state
        self.send(call, reply)

    def end(self, call: Call, reply: Reply) -> None:
        with ENDING:
            if not call.abandoned:
                del self.calls[call.number]
                self.send(call, reply)

    def send(self, call: Call, reply: Reply) -> None:
        if STORE:
            self.write(self.text({**reply, "call": call.number}))
        else:
            self.replies.put(self.text(reply))

    def write(self, text: str) -> None:
        data = text.encode()
        with WRITING:
            while data:
                data = data[os.write(self.output, data) :]

    # Dumps and states

    def shared(self, tables: bool = True) -> tuple[Any, Picture]:
        """Returns the default dump, and the picture that knows where each shared object is."""
        picture = Picture()
        picture.tables = tables
        dump = picture.of(self.gate)
        changes = modules.changes()
        if changes:
            dump = {"gate": dump, "modules": picture.items(changes, "modules")}
        return dump, picture

    def dump(self) -> Any:
        if hasattr(self.gate, "dump"):
            picture = Picture(flat=True)
            dump = picture.of(self.finish(self.gate.dump))
        else:
            dump, picture = self.shared()
            extra = {"sqlite": list(databases.committed()), "calls": self.drifts(picture)}
            if any(extra.values()):
                dump = {"memory": dump, **extra}
            if not STORE and not databases.files:
                outside = [client for client in picture.clients if client not in (sys.stdout, sys.stderr)]
                picture.unseen += [f"the {type(client).__name__} that the gate holds" for client in outside]
        queue = [call for call in self.queue if not call.abandoned]
        if len(queue) > 1:
            places = {f"{call.op}{call.arguments} {i}": True for i, call in enumerate(queue)}
            dump = {"memory": dump, "waiting": places}
        if clock.timers and clock.pending():
            dump = {"memory": dump, "~unfinished": clock.picture(None if hasattr(self.gate, "dump") else picture)}
        for what in picture.unseen:
            gap(f"the dump cannot see into {what}; return what it holds from dump()")
        return dump

    def snapshot(self) -> Any:
        """Returns something that changes whenever the gate writes. Its own dump() could wait for its lock."""
        return object() if hasattr(self.gate, "dump") else (self.shared()[0], list(databases.committed()))

    def remembers(self, values: list[Any]) -> bool:
        """Says whether any of the values is part of the gate's memory."""
        data = [value for value in values if kind_of(type(value)) not in (Kind.CLIENT, Kind.INERT)]
        data = [value for value in data if kind_of(type(value)) is not Kind.CODE or is_namespace(value)]
        paths = self.shared()[1].paths if data else {}
        return any(value is MISSING or id(value) in paths or id(value) in modules.paths for value in data)

    def digest(self, call: Call, shared: Picture) -> str | None:
        """Sums up what a paused call remembers, naming shared objects by where they are."""
        memory = call.memory()
        if memory is None:
            return None
        picture = Picture(shared)
        text = encode(picture.of((call.marked, memory), "call"))
        if picture.unseen or picture.clients or UNREPEATABLE.search(text):
            return None
        return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()

    def state_of(self, call: Call) -> str | None:
        if call.memory() is None or databases.in_transaction() or "random" in source.names:
            return None
        shared = self.shared(tables=False)[1]
        state = self.digest(call, shared)
        # Calls with one state must behave alike, so a call whose objects have moved needs another name.
        twins = [other for other in self.calls.values() if other is not call and (other.state or "")[:24] == state]
        moved = [other.state for other in twins if self.digest(other, shared) != state]
        names = (f"{state}+{i}" if i else state for i in itertools.count())
        return next(name for name in names if name not in moved)

    def drifts(self, shared: Picture) -> list[str]:
        """Lists the paused calls that hold an object which has since been moved, replaced or changed out of sight."""
        now = [(call.state, self.digest(call, shared)) for call in self.calls.values() if call.state]
        return sorted({f"{state} is now {digest}" for state, digest in now if state[:24] != digest})

    # Resets and restarts

    def manage(self, op: str) -> Reply:
        if op == "reset":
            self.history = 0
            clock.reset()
            if self.gate is None:
                self.meet()
            self.rebuild()
            with_store = ["overlap", "abandon", "time_out", *(["settle", "overdue"] if self.asynchronous else [])]
            promises = [name for name in PROMISES if hasattr(self.gate, name)]
            can = ["choose", "clock", *(with_store if STORE else []), *promises]
            return {"can": can, "actions": self.actions} if self.actions else {"can": can}
        if op == "settle":
            self.settle()
        elif op == "abandon":
            self.abandon()
        elif op != "restart":
            return {"error": f"the helper does not know the op {op}"}
        elif hasattr(self.gate, "restart"):
            self.crash()
            self.finish(self.gate.restart)
            guard.find()
        elif STORE:
            self.rebuild()
        else:
            return {"unsupported": True}
        return {}

    def meet(self) -> None:
        """Looks at the user's code, and decides how its calls are run."""
        for name, module in list(sys.modules.items()):
            if is_own(name):
                modules.adopt(module, name)
        modules.adopt(self.new_gate, "gate")
        self.asynchronous = inspect.iscoroutinefunction(self.new_gate)
        self.rebuild()
        gate = self.gate
        self.restores = STORE or not hasattr(gate, "dump")
        look_for_unrun(gate)
        self.actions = actions_of(gate)
        methods = [inspect.unwrap(getattr(gate, op)) for op in (*CALLS, *self.actions) if hasattr(gate, op)]
        self.home = getattr(inspect.unwrap(gate.label), "__globals__", {})
        marked = any(map(inspect.isgeneratorfunction, methods))
        self.asynchronous |= any(map(inspect.iscoroutinefunction, methods))
        if STORE:
            self.asynchronous |= inspect.iscoroutinefunction(gate.read)
        elif source.suspends and not marked and not self.asynchronous:
            # A plain method may hand on the generator or the coroutine of another, which only a try can show.
            for op, *arguments in self.trial():
                with contextlib.suppress(Exception):
                    result = getattr(gate, op)(*arguments)
                    marked |= inspect.isgenerator(result)
                    self.asynchronous |= inspect.isawaitable(result)
                    result.close()
            self.rebuild()
        held = self.reachable()
        has_data = any(isinstance(value, CONTAINERS) and not path.endswith("(fields)") for path, value in held)
        has_locks = any(kind_of(type(value)) is Kind.LOCK for _, value in held)
        self.preempts = not marked and not os.environ.get("FENCESIM_WHOLE_CALLS")
        if STORE:  # tracing slows a client library down, so it is spared where there is no memory to share
            self.preempts &= has_data or bool(source.rebound)
        # A call needs a thread to wait anywhere but at a mark, and a library may sleep.
        names = source.names.union(value.__name__ for _, value in held if value is choose or value is time.sleep)
        may_wait = has_locks or not names.isdisjoint(WAITS) or any(is_installed(value) for _, value in held)
        self.threaded = STORE or self.preempts or may_wait
        if self.threaded and not STORE and hasattr(os, "sched_setaffinity"):
            # The threads take turns, which is much quicker on one core.
            cores = sorted(os.sched_getaffinity(0))
            os.sched_setaffinity(0, [cores[os.getpid() % len(cores)]])
        if self.preempts and has_locks and not (STORE or self.asynchronous or "locked" in source.names):
            guard.discover()

    def trial(self) -> Iterator[Any]:
        """Gives the calls of TRIAL, with the gate's actions after each open."""
        for call in TRIAL:
            yield call
            if call[0] == "open":
                yield from ((name, call[1], call[2]) for name in self.actions)

    def reachable(self) -> list[tuple[str, Any]]:
        """Returns every object of the gate and of the user's modules, with its path."""
        return [*self.shared(tables=False)[1].paths.values(), *modules.paths.values()]

    def crash(self) -> None:
        """Cuts the unfinished calls off, and frees the locks and transactions that die with a process."""
        if STORE:
            self.abandon()
        for call in self.calls.values():
            call.abandoned = True
            self.cut_off.append(call)
            if isinstance(call, ThreadCall):
                call.free_locks()
        self.calls.clear()
        clock.timers = [timer for timer in clock.timers if not timer.call]  # the gate's own would be set again
        for held in holders:
            vars(held).update(_locked=False, _waiters=None)
        holders.clear()
        databases.roll_back()

    def abandon(self) -> None:
        with ENDING:
            calls = [*self.cut_off, *self.calls.values()]
            for call in calls:
                call.abandoned = True
        with silence() if calls else contextlib.nullcontext():
            for call in calls:
                call.abandon()
        self.calls.clear()
        self.cut_off.clear()

    def rebuild(self) -> None:
        """Builds the gate afresh, with the user's modules as they were at first."""
        self.abandon()
        databases.roll_back()
        if STORE and self.gate is not None:
            for client in self.shared()[1].clients:
                closer = next((getattr(client, name) for name in CLOSERS if hasattr(type(client), name)), None)
                if closer and id(client) not in modules.paths and not isinstance(client, io.IOBase):
                    with contextlib.suppress(Exception):
                        self.finish(closer)
        self.gate = MISSING
        clock.timers = []
        if self.restores:
            modules.restore()
        if STORE:
            gc.collect()  # closes the connections that only the old gate could reach
        databases.files = {
            file: None for file in databases.files if not file or os.path.exists(file) and not fresh.is_temporary(file)
        }
        self.gate = self.finish(self.new_gate)
        if STORE and source.rebound:  # a client that is made on first use must be there for every call alike
            self.finish(self.gate.read, "a1", 1)
        if STORE and "sqlalchemy" in sys.modules:
            for client in self.shared()[1].clients:
                self.warm_up(client)
        guard.find()

    def warm_up(self, client: Any) -> None:
        """SQLAlchemy holds a lock while it makes an engine's first connection, so no call may pause there."""
        engine = client.kw.get("bind") if type(client).__name__.endswith("sessionmaker") else client
        kind = type(engine).__name__
        if kind not in ("Engine", "AsyncEngine") or str(engine.url.port) != os.environ.get("PGPORT"):
            return

        async def connect() -> None:
            async with engine.connect():
                pass

        if kind == "AsyncEngine":
            self.finish(connect)
        else:
            engine.connect().close()


# Every kind of call, on a record that is absent, open, authorized and sealed.
LABELS = [
    ("label", "a1", 1, hash, label) for hash, label in (("x", "yes"), ("h", "no"), ("h", "unknown"), ("h", "yes"))
]
ROUND = [*LABELS, ("background",), ("open", "a1", 1, "h")]
TRIAL: list[Any] = [*ROUND * 3, *[("seal", "a1", 1), *ROUND] * 2, ("seal", "a1", 2), ("open", "a2", 1, "h")]
WRITING = REAL_LOCK()
# A reply that came after an abandon would be taken for that of the next call with its number.
ENDING = REAL_LOCK()
WAIT_NAMES = "choose Lock RLock Condition Semaphore BoundedSemaphore Event Queue scheduler sqlite3 local sleep"
WAITS = frozenset(WAIT_NAMES.split())
server = Server()


@contextlib.contextmanager
def silence() -> Iterator[None]:
    """A call that a crash has cut off would log no error of its client."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(level)


def is_unrun(result: Any) -> bool:
    return inspect.isawaitable(result) or inspect.isasyncgen(result) or inspect.isgenerator(result)


def is_namespace(value: Any) -> bool:
    return isinstance(value, (type, ModuleType)) and is_own(getattr(value, "__module__", value.__name__))


def serve(new_gate: Callable[[], Any]) -> None:
    """Answers requests until standard input ends. `new_gate` returns an empty gate, and may be async."""
    server.new_gate = new_gate
    server.output = os.dup(1)
    os.dup2(2, 1)  # whatever the gate prints must not be taken for a reply
    take_over()
    gc.freeze()  # so that collecting an old gate does not walk every library
    rest = b""
    while True:
        if STORE and server.asynchronous:
            server.await_request()
        received = os.read(0, 1 << 16)
        if not received:
            sys.stdout.flush()
            return
        *lines, rest = (rest + received).split(b"\n")
        if STORE:
            for line in lines:
                server.write(server.answer(line))
        else:
            server.write("".join(map(server.answer, lines)))


# Under fencesim the clocks are replaced at once, so that the modules which are imported next never see the real ones.
if os.environ.pop("FENCESIM", None):
    take_over_clocks()
