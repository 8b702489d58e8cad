"""Notices what a test changes around the code: the environment, the clock, and patches to other modules."""

from __future__ import annotations

import logging
import random
import sys
import warnings
from locale import LC_ALL, setlocale
from os import environ, fsencode, getcwd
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


def is_fake(name: str, module: Any) -> bool:
    """Whether a test put it in `sys.modules`. Packages put odd things there too, under their own names."""
    if id(module) in numbers or name.startswith("_"):
        return False
    if module is None or type(module).__module__.endswith("mock"):
        return True
    package = modules.get(name.partition(".")[0])
    return id(package) not in numbers and not getattr(package, "__spec__", None)


class Surroundings:
    def __init__(self) -> None:
        self.sent: dict[str, Any] = {"threads": False, "clock": None, "decimal": None}
        # Only the last news of each thing is kept, so the code never gets a patch from a test that did not call it.
        self.pending: dict[Any, tuple[Any, ...]] = {}
        self.originals: dict[tuple[int, str], Any] = {}
        self.modules = dict(modules)
        self.fake_modules: set[str] = set()
        self.watch_patches()
        for name in ("seed", "setstate"):
            self.after(random, name, lambda *_: ("random", "", random.getstate()))
        self.after(logging.Logger, "setLevel", lambda logger, *_: ("level", logger.name, logger.level))

    def after(self, owner: Any, name: str, news_of: Any) -> None:
        function = getattr(owner, name)

        def wrapper(*args: Any, **keywords: Any) -> None:
            function(*args, **keywords)
            news = news_of(*args)
            self.pending[news[:2]] = news

        setattr(owner, name, wrapper)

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
        if id(target) in numbers or not issubclass(type(target), (ModuleType, type, logging.Logger)):
            return
        home = target.__name__ if isinstance(target, ModuleType) else target.__module__
        if is_in_repository(home) or home.partition(".")[0] in RUNNER_PACKAGES:
            return
        key = (id(target), name)
        how = "delete" if value is MISSING else "set"
        if self.originals.setdefault(key, vars(target).get(name, MISSING)) is value:
            del self.originals[key]
            how = "restore"
        self.pending[key] = ("patch", target, name, how, value if how == "set" else None)

    def note_fake_modules(self) -> None:
        for name in {*modules, *self.modules}:
            module = modules.get(name, MISSING)
            if module is self.modules.get(name, MISSING):
                continue
            if module is not MISSING and is_fake(name, module):
                self.fake_modules.add(name)
                self.pending[name] = ("patch", None, name, "set", module)
            elif name in self.fake_modules:
                self.fake_modules.remove(name)
                self.pending[name] = ("patch", None, name, "restore", None)
            elif id(module) in numbers or (module is MISSING and id(self.modules[name]) in numbers):
                self.pending[name] = ("module", name, None if module is MISSING else module)
        self.modules = dict(modules)

    def set_variable(self, name: str, value: str | None) -> None:
        """Only in Python's copy of the environment, so that no program that a test starts inherits it."""
        for variables in (raw_variables, self.sent["variables"]):
            if value is None:
                variables.pop(fsencode(name), None)
            else:
                variables[fsencode(name)] = fsencode(value)

    def news(self) -> tuple[Any, ...]:
        if modules != self.modules:
            self.note_fake_modules()
        context = modules["decimal"].getcontext() if "decimal" in modules else None
        now = {
            "variables": {**raw_variables, b"PYTEST_CURRENT_TEST": b"test"}
            if "pytest" in modules
            else {**raw_variables},
            "folder": folder(),
            "argv": tuple(sys.argv),
            "path": tuple(sys.path),
            "locale": setlocale(LC_ALL),
            "decimal": context and (context.prec, context.rounding),
            "threads": self.sent["threads"] or active_count() > 1,
            "clock": frozen_time(),
        }
        if now == self.sent and not self.pending:
            return ()
        news = [(name, value) for name, value in now.items() if self.sent.get(name, MISSING) != value]
        self.sent, pending, self.pending = now, list(self.pending.values()), {}
        return (
            *[(name, tuple(value.items()) if type(value) is dict else value) for name, value in news],
            *pending,
        )


def show_output(stream: str, data: bytes) -> None:
    output = sys.stdout if stream == "stdout" else sys.stderr
    output.write(bytes.decode(data, errors="replace"))


def show_log(fields: Any, error: Any) -> None:
    record = logging.makeLogRecord(
        {
            key: value
            for key, value in fields
            if type(value) in (str, int, float, bool) and not hasattr(logging.LogRecord, key)
        }
    )
    if isinstance(error, BaseException):
        record.exc_info = (type(error), error, None)
    logging.getLogger(record.name).handle(record)


def show_warning(warning: Any, filename: str, lineno: int, module: str, test: Any) -> None:
    """One that names the code's caller is put down to `test`, the frame that made the call."""
    if not issubclass(type(warning), Warning):
        raise TypeError("That is not a warning.")
    if test and module.startswith("holdout_bridge"):
        filename, lineno, module = test.f_code.co_filename, test.f_lineno, test.f_globals.get("__name__", "")
    warnings.warn_explicit(warning, type(warning), filename, lineno, module)
