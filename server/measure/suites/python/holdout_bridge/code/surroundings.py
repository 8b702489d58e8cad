"""Gives the code the surroundings that the test set up, and passes on what it prints, logs and warns."""

from __future__ import annotations

import io
import locale
import logging
import os
import random
import sys
import time
import warnings
from contextlib import suppress
from importlib import import_module
from os import chdir, environ
from typing import Any

MISSING = object()


class Output(io.RawIOBase):
    def __init__(self, name: str, events: list[Any]) -> None:
        self.name = name
        self.events = events

    def writable(self) -> bool:
        return True

    def close(self) -> None:
        """Each test has fresh streams in a direct run, so one that is closed must not stay so."""

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def write(self, data: Any) -> int:
        self.events.append(("print", self.name, bytes(data)))
        return len(data)


class Surroundings:
    def __init__(self, peer: Any) -> None:
        self.peer = peer
        self.events: list[Any] = []
        self.variables = dict(environ)
        self.raw_variables = dict(vars(environ)["_data"])
        self.originals: dict[tuple[int, str], Any] = {}
        self.freezer: Any = None
        for name in ("stdout", "stderr"):
            output: Any = Output(name, self.events)
            setattr(sys, name, io.TextIOWrapper(output, "utf-8", "backslashreplace", write_through=True))
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", ResourceWarning)
        warnings.showwarning = self.warn
        vars(logging)["lastResort"] = logging.NullHandler()
        call_handlers = logging.Logger.callHandlers

        def log(logger: logging.Logger, record: logging.LogRecord) -> None:
            fields = {**vars(record), "msg": record.getMessage(), "args": (), "exc_info": None}
            plain = tuple(item for item in fields.items() if type(item[1]) in (str, int, float, bool))
            self.events.append(("log", plain, record.exc_info and record.exc_info[1]))
            call_handlers(logger, record)

        setattr(logging.Logger, "callHandlers", log)

    def warn(self, message: Any, category: Any, filename: str, lineno: int, *_: Any, **__: Any) -> None:
        """The suite's filters decide, and may raise it here."""
        module = next(
            (n for n, m in list(sys.modules.items()) if getattr(m, "__file__", None) == filename), ""
        )
        self.peer.ask("warn", message, filename, lineno, module)

    def report(self) -> Any:
        if vars(environ)["_data"] != self.raw_variables:
            before, now = self.variables, self.note_variables()
            self.events += [
                ("variable", k, now.get(k)) for k in {*before, *now} if before.get(k) != now.get(k)
            ]
        events = tuple(self.events)
        del self.events[: len(events)]
        return events

    def note_variables(self) -> dict[str, str]:
        self.raw_variables = dict(vars(environ)["_data"])
        self.variables = dict(environ)
        return self.variables

    def apply(self, news: Any) -> None:
        for name, *details in news:
            getattr(self, "set_" + name)(*details)

    def set_variables(self, variables: Any) -> None:
        zone = environ.get("TZ")
        environ.clear()
        environ.update({os.fsdecode(name): os.fsdecode(value) for name, value in variables})
        if self.note_variables().get("TZ") != zone:
            time.tzset()

    def set_folder(self, folder: str) -> None:
        with suppress(OSError):
            chdir(folder)

    def set_argv(self, argv: Any) -> None:
        sys.argv = list(argv)

    def set_path(self, path: Any) -> None:
        sys.path[:] = [*path, *(entry for entry in sys.path if entry not in path)]

    def set_locale(self, name: str) -> None:
        locale.setlocale(locale.LC_ALL, name)

    def set_random(self, _: str, state: Any) -> None:
        random.setstate(state)

    def set_decimal(self, settings: Any) -> None:
        context = import_module("decimal").getcontext()
        context.prec, context.rounding = settings

    def set_level(self, name: str, level: int) -> None:
        logging.getLogger(name).setLevel(level)

    def set_module(self, name: str, module: Any) -> None:
        sys.modules.pop(name, None) if module is None else sys.modules.update({name: module})

    def set_next_test(self) -> None:
        self.peer.watched.clear()

    def set_threads(self, _: bool) -> None:
        self.peer.channel.listen()

    def set_clock(self, clock: Any) -> None:
        if self.freezer and clock and self.freezer.tz_offset == clock[1]:
            import_module("freezegun.api").freeze_factories[-1].move_to(clock[0])
            return
        if self.freezer:
            self.freezer.stop()
        self.freezer = clock and import_module("freezegun").freeze_time(clock[0], tz_offset=clock[1])
        if self.freezer:
            self.freezer.start()

    def set_patch(self, target: Any, name: str, how: str, value: Any) -> None:
        """`target` is a module, a class or a logger, or None for `sys.modules`."""
        entries = sys.modules if target is None else vars(target)
        original = self.originals.setdefault((id(target), name), entries.get(name, MISSING))
        if how == "restore":
            del self.originals[id(target), name]
        value = {"set": value, "delete": MISSING, "restore": original}[how]
        with suppress(AttributeError, KeyError):
            if value is MISSING:
                sys.modules.pop(name) if target is None else delattr(target, name)
            else:
                sys.modules.update({name: value}) if target is None else setattr(target, name, value)
