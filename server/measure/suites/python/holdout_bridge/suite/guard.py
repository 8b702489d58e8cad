"""The suite's end of the link: what a test may ask the code, what the code may ask back, and the verdict."""

from __future__ import annotations

import socket
import types
from typing import Any

from ..link.channel import Channel
from ..link.codec import is_in_repository
from ..link.peer import OPERATIONS
from ..link.stand_ins import ModuleStandIn, numbers
from ..link.values import name_of
from . import comparisons
from .arrivals import Breach, Receiver
from .callbacks import checks_something, code_of
from .frames import caller, caller_module, position, test_frame
from .grants import is_granted, is_library_method
from .lending import public_name
from .modules import register_submodule, star_names
from .recording import Recorder, digest
from .surroundings import PATCHERS, Surroundings, show_log, show_output, show_warning

# A runner reads these from whatever it finds in a test's module, and would obey them.
RUNNER_ATTRIBUTES = (
    "pytest",
    "_pytest",
    "__pytest",
    "__unittest",
    "__test__",
    "_fixture",
    "__tracebackhide__",
)
# These decide what a program that the test starts would load.
LOADER_VARIABLES = ("PATH", "PYTHON", "PYTEST", "LD_", "BASH_", "ENV", "GIT_", "NODE_", "GCONV")


def is_spec_scan(name: str) -> bool:
    """A mock reads every attribute of its spec to find the async ones, at several messages each.

    Most are special methods, of which it knows the async ones by name.
    """
    is_special = name.startswith("__") and name.endswith("__")
    return is_special and caller().f_code.co_name == "_mock_add_spec" and caller_module() in PATCHERS


class Entries:
    """The `__dict__` of something that is being patched, of which only one entry is needed."""

    def __init__(self, guard: Guard, target: Any) -> None:
        self.guard, self.target = guard, target

    def __getitem__(self, name: str) -> Any:
        return self.guard.ask("entry", self.target, name)

    def __contains__(self, name: str) -> bool:
        return self.get(name, self) is not self

    def get(self, name: str, default: Any) -> Any:
        try:
            return self[name]
        except KeyError:
            return default


class Guard(Receiver):
    def __init__(self, listener: socket.socket, recorder: Recorder) -> None:
        super().__init__(recorder)
        self.listener = listener
        self.surroundings = Surroundings()
        self.compares_objects = False
        self.uncalled: set[types.CodeType] = set()
        self.patches: set[types.CodeType] = set()
        self.is_patching = False
        self.star_imports: set[tuple[str, str]] = set()
        # By `id`: methods such as `startswith` that a test has read from the code's objects.
        self.text_checks: set[int] = set()

    def ask(self, operation: str, *args: Any) -> Any:
        if not hasattr(self, "channel"):
            self.channel = Channel(self.listener.accept()[0], 1, self.wait)
        place, frame = self.place, test_frame()
        before = (place.file, place.expression, place.arriving)
        name = args[1] if operation in ("get", "method") else ""
        if operation == "get" and (name.startswith(RUNNER_ATTRIBUTES) or is_spec_scan(name)):
            raise AttributeError(name)
        if operation == "dir" and caller_module() == "freezegun.api":
            return []
        if name == "__dict__" and caller_module() in PATCHERS:
            return Entries(self, args[0])
        if name == "__doc__" and caller_module() == "doctest":
            self.breach("A test would run examples from the code's docstrings.")
        if frame:
            code = frame.f_code
            place.file, place.expression = code.co_filename, position(
                code, code.co_firstlineno, frame.f_lasti
            )
            self.recorder.note(place.file, digest(place.file))
        is_named = operation == "method" or (place.file, place.expression) in self.star_imports
        place.arriving = f"{operation} {name if is_named else ''}"
        # The runner only looks at things, and no test sees what it gets.
        if operation in ("describe", "entry") or (not frame and operation == "get"):
            place.arriving = "anything"
        if self.depth == 0:
            self.forget_old_containers()
        self.is_patching = operation == "set"
        try:
            if operation == "method":
                return comparisons.ask_method(self, super().ask, *args)
            if name == "__all__" and type(args[0]) is ModuleStandIn:
                return star_names(self, args[0], super().ask)
            result = super().ask(operation, *args)
            if name in comparisons.TEXT_CHECKS and id(result) in numbers:
                self.text_checks.add(id(result))
            if type(result) is ModuleStandIn and name:
                register_submodule(args[0], name, result)
            return result
        finally:
            place.file, place.expression, place.arriving = before

    def decode_yours(self, number: int) -> Any:
        value = super().decode_yours(number)
        is_wildcard = name_of(type(value)).endswith("mock._ANY") and self.place.arriving != "anything"
        return comparisons.ReturnedWildcard(value) if is_wildcard else value

    def encode_object(self, value: Any, seen: set[int]) -> Any:
        cls = type(value)
        if cls is comparisons.ReturnedWildcard:
            return self.encode(value.wildcard, seen)
        if issubclass(cls, (AssertionError, Breach)) or (
            issubclass(cls, BaseException)
            and cls.__module__.startswith(("_pytest", "unittest"))
            or cls.__name__ in ("Failed", "Skipped", "XFailed")
            and not is_in_repository(cls.__module__)
        ):
            # Its text is withheld, since it quotes the test.
            self.breaches.append(f"A failure passed through the code: {cls.__name__}: {value}")
            return ["error", self.export(value), self.encode(AssertionError, seen), "", ""]
        code = code_of(value)
        if code and self.is_patching:
            self.patches.add(code)
        elif code and code not in self.patches:
            self.uncalled.add(code)
        return super().encode_object(value, seen)

    def send(self, kind: str, body: Any) -> None:
        try:
            super().send(kind, body)
        finally:
            self.is_patching = False

    def news(self) -> Any:
        # What is encoded from here on was not handed over in a call.
        self.is_patching = True
        return self.surroundings.news()

    def take_news(self, news: Any) -> None:
        for kind, *details in news:
            if any(type(detail) is not str for detail in details[: kind != "log"]):
                raise TypeError("A name is not text.")
            show: Any = {"print": show_output, "log": show_log, "variable": self.set_variable}[kind]
            show(*details)

    def set_variable(self, name: str, value: str | None) -> None:
        if not name.startswith(LOADER_VARIABLES) and self.recorder.allows("", "variable", name):
            self.surroundings.set_variable(name, value)

    def grants(self, operation: str, args: Any) -> bool:
        # The code has its own copy of whatever has a public name, such as `open`.
        if operation not in OPERATIONS or public_name(
            args[2] if operation in ("method", "member") else args[0]
        ):
            return False
        if is_granted(operation, args, self.lent_classes):
            return True
        has_reference = self.recorder.is_reference or bool(self.recorder.expected)
        return (
            has_reference
            and is_library_method(operation, args)
            and self.recorder.allows("", "use", name_of(type(args[0])))
        )

    def perform(self, operation: str, args: Any) -> Any:
        if operation == "describe":
            return self.describe(self.exported[args[0]])
        if operation == "warn":
            warning, filename, lineno, module = args
            return show_warning(warning, str(filename), int(lineno), str(module), test_frame())
        if not self.grants(operation, args):
            raise AttributeError(
                f"The test does not grant this: {operation} {args[1:2] if operation != 'call' else ''}"
            )
        code = code_of(args[0]) if operation == "call" else None
        self.place.callbacks += 1
        try:
            result = OPERATIONS[operation](*args)
        except Exception:
            self.count_call(code, "raised")
            raise
        finally:
            self.place.callbacks -= 1
        self.count_call(code, "returned")
        is_name = (
            operation in ("get", "method")
            and args[1:2] in (["__repr__"], ["__name__"])
            and type(result) is str
        )
        return self.masked_text(result) if is_name else result

    def count_call(self, code: types.CodeType | None, ending: str) -> None:
        if code is None:
            return
        self.uncalled.discard(code)
        key = digest(code.co_filename, str(code.co_firstlineno), code.co_name, ending)
        if not self.recorder.in_body:
            return
        if checks_something(code):
            self.recorder.calls[key] += 1
        elif code not in self.patches and not code.co_name.startswith("__"):
            self.recorder.calls[key] = 1

    def begin(self, test: str) -> None:
        self.recorder.begin(test)
        self.texts.clear()
        self.watched.clear()
        self.surroundings.pending["next test"] = ("next_test",)
        self.breaches, self.compares_objects, self.uncalled = [], False, set()

    def verdict(self) -> str | None:
        """Why the test fails, whatever its runner says."""
        if self.recorder.skipped_callbacks():
            self.breaches.append("The code skipped a callback that the reference called.")
        if not (self.recorder.expected or self.recorder.is_reference) and any(
            map(checks_something, self.uncalled)
        ):
            self.breaches.append("The code never called a callback that holds assertions.")
        return self.breaches[0] if self.breaches else None
