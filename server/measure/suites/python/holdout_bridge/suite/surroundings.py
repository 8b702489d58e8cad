"""Notices what a test changes around the code: the environment, the clock, and patches to other modules."""

from __future__ import annotations

import logging
import random
import sys
import warnings
from locale import LC_ALL, setlocale
from os import environ, getcwd
from threading import active_count
from types import ModuleType
from typing import Any

from ..link.codec import is_in_repository
from ..link.stand_ins import numbers
from .frames import is_test_file

MISSING = object()
PATCHERS = ("unittest.mock", "mock.mock", "_pytest.monkeypatch")
RUNNER_PACKAGES = ("_pytest", "pytest", "pluggy", "unittest", "mock", "holdout_bridge")
raw_variables: dict[bytes, bytes] = vars(environ)["_data"]
modules = sys.modules


def frozen_time() -> Any:
    api = modules.get("freezegun.api")
    factories = getattr(api, "freeze_factories", None)
    if not factories:
        return None
    # Reading a clock that ticks whenever it is read would move it.
    return getattr(factories[-1], "time_to_freeze", None) or factories[-1](), vars(api)["tz_offsets"][-1]


def folder() -> str | None:
    try:
        return getcwd()
    except OSError:
        return "/"


class Surroundings:
    def __init__(self) -> None:
        self.sent: dict[str, Any] = {"threads": False, "clock": None, "decimal": None}
        self.pending: list[Any] = []
        self.originals: dict[tuple[int, str], Any] = {}
        self.modules = dict(modules)
        self.fake_modules: set[str] = set()
        self.logged: set[str] = {"root"}
        self.watch_patches()
        for name in ("seed", "setstate"):
            setattr(random, name, self.then_send_random_state(getattr(random, name)))

    def then_send_random_state(self, function: Any) -> Any:
        def wrapper(*args: Any, **keywords: Any) -> None:
            function(*args, **keywords)
            self.pending = [*(news for news in self.pending if news[0] != "random"), ("random", random.getstate())]

        return wrapper

    def watch_patches(self) -> None:
        def patch(target: Any, name: str, value: Any = MISSING) -> None:
            self.note_patch(target, name, value)
            delattr(target, name) if value is MISSING else setattr(target, name, value)

        def assigned(module: ModuleType, name: str, value: Any) -> None:
            if name == "__spec__" and module.__name__ in PATCHERS:
                vars(module).update(setattr=patch, delattr=patch)
            elif is_test_file(sys._getframe(1).f_code.co_filename):
                self.note_patch(module, name, value)
            ModuleType.__setattr__(module, name, value)

        # The import system makes new modules of the same class as `sys`, so those are watched too.
        watched = type("module", (ModuleType,), {"__setattr__": assigned, "__module__": "builtins"})
        for name, module in self.modules.items():
            if type(module) is ModuleType and not name.startswith(RUNNER_PACKAGES):
                module.__class__ = watched
            if name in PATCHERS:
                vars(module).update(setattr=patch, delattr=patch)

    def note_patch(self, target: Any, name: str, value: Any) -> None:
        if id(target) in numbers or not issubclass(type(target), (ModuleType, type)):
            return
        home = target.__name__ if isinstance(target, ModuleType) else target.__module__
        if is_in_repository(home) or home.partition(".")[0] in RUNNER_PACKAGES:
            return
        key = (id(target), name)
        how = "delete" if value is MISSING else "set"
        if self.originals.setdefault(key, vars(target).get(name, MISSING)) is value:
            del self.originals[key]
            how = "restore"
        # The code is only told the last state, so that it never gets a patch from a test that did not call it.
        self.pending = [n for n in self.pending if not (n[0] == "patch" and n[1] is target and n[2] == name)]
        self.pending.append(("patch", target, name, how, value if how == "set" else None))

    def note_fake_modules(self) -> None:
        for name in {*modules, *self.modules}:
            module = modules.get(name, MISSING)
            if module is self.modules.get(name, MISSING):
                continue
            is_real = issubclass(type(module), ModuleType) and (id(module) in numbers or vars(module).get("__spec__"))
            if module is not MISSING and not is_real and not name.startswith(("typing.", "py.", "_", "pyexpat.")):
                self.fake_modules.add(name)
                self.pending.append(("patch", None, name, "set", module))
            elif name in self.fake_modules:
                self.fake_modules.remove(name)
                self.pending.append(("patch", None, name, "restore", None))
        self.modules = dict(modules)

    def news(self) -> tuple[Any, ...]:
        if modules != self.modules:
            self.note_fake_modules()
        loggers: Any = {"root": logging.root, **logging.root.manager.loggerDict}
        self.logged.update(name for name, logger in loggers.items() if getattr(logger, "level", 0))
        context = modules["decimal"].getcontext() if "decimal" in modules else None
        now = {
            "variables": tuple(item for item in raw_variables.items() if item[0] != b"PYTEST_CURRENT_TEST"),
            "folder": folder(),
            "argv": tuple(sys.argv),
            "path": tuple(sys.path),
            "locale": setlocale(LC_ALL),
            "decimal": context and (context.prec, context.rounding),
            "levels": tuple((name, loggers[name].level) for name in self.logged if name in loggers),
            "threads": self.sent["threads"] or active_count() > 1,
            "clock": frozen_time(),
        }
        news = [(name, value) for name, value in now.items() if self.sent.get(name, MISSING) != value]
        self.sent, pending, self.pending = now, self.pending, []
        return (*news, *pending)


def show_output(stream: str, data: bytes) -> None:
    output = sys.stdout if stream == "stdout" else sys.stderr
    output.write(data.decode(errors="replace"))


def show_log(fields: Any, error: Any) -> None:
    record = logging.makeLogRecord({key: value for key, value in fields if not hasattr(logging.LogRecord, key)})
    if isinstance(error, BaseException):
        record.exc_info = (type(error), error, None)
    logging.getLogger(record.name).handle(record)


def show_warning(warning: Any, filename: str, lineno: int, module: str, test: Any) -> None:
    """One that names the code's caller is put down to `test`, the frame that made the call."""
    if test and module.startswith("holdout_bridge"):
        filename, lineno, module = test.f_code.co_filename, test.f_lineno, test.f_globals.get("__name__", "")
    warnings.warn_explicit(warning, type(warning), filename, lineno, module)
