"""The suite's end of the link. It trusts nothing that arrives.

A breach is remembered as well as raised, so it fails the test even if the test or the code catches it.
"""

from __future__ import annotations

import socket
import sys
import types
from enum import Enum
from os import environ, fsencode
from threading import local
from typing import Any, NoReturn

from ..link import stand_ins
from ..link.channel import Channel
from ..link.codec import is_in_repository
from ..link.peer import OPERATIONS
from ..link.stand_ins import Mirror, ModuleStandIn, numbers
from ..link.values import listed_class
from . import comparisons
from .callbacks import checks_something, code_of
from .frames import caller_module, position, test_frame
from .grants import is_granted
from .lending import Lender
from .modules import star_names
from .recording import Recorder, digest
from .surroundings import RUNNER_PACKAGES, Surroundings, show_log, show_output, show_warning

# Their exceptions steer a test run: they skip a test, end it early or discard an example.
STEERING_PACKAGES = (*RUNNER_PACKAGES, "hypothesis", "doctest", "bdb", "nose")
# A runner reads these from whatever it finds in a test's module, and would obey them.
RUNNER_ATTRIBUTES = ("pytest", "_pytest", "__pytest", "__unittest", "__test__", "_fixture", "__tracebackhide__")
# These decide what a program that the test starts would load.
LOADER_VARIABLES = ("PATH", "PYTHON", "PYTEST", "LD_", "BASH_", "ENV", "GIT_", "NODE_", "GCONV")
# `isinstance` takes a stand-in for one of these if the code says so.
APPARENT_CLASSES = {
    *("_io.StringIO", "_io.BytesIO", "logging.Logger", "re.Match", "functools.partial", "builtins.property"),
    *("argparse.Namespace", "argparse.ArgumentParser", "types.SimpleNamespace", "inspect.Signature"),
}
APPARENT_BUILTINS = {"function": types.FunctionType, "method": types.MethodType, "generator": types.GeneratorType}


class Breach(BaseException):
    """The code did something that no passing test allows."""


class Place(local):
    """Where the current thread is using the code: a file, an expression in it, and what is arriving."""

    file = ""
    expression = ""
    arriving = "arguments"
    callbacks = 0


class Guard(Lender):
    def __init__(self, listener: socket.socket, recorder: Recorder) -> None:
        super().__init__()
        self.listener = listener
        self.recorder = recorder
        self.surroundings = Surroundings()
        self.place = Place()
        self.breaches: list[str] = []
        self.compares_objects = False
        self.uncalled: set[types.CodeType] = set()
        self.patches: set[types.CodeType] = set()
        self.is_patching = False
        self.star_imports: set[tuple[str, str]] = set()

    def breach(self, message: str) -> NoReturn:
        self.breaches.append(message)
        raise Breach(message)

    def allows(self, *what: str) -> bool:
        """Whether the reference did this too, at this place in the test."""
        return self.recorder.allows(self.place.file, self.place.expression, *what)

    def admit(self, kind: str, required: bool = True) -> bool:
        arriving = self.place.arriving
        if arriving == "anything" or (self.recorder.allows("", kind) if arriving == "changes" else self.allows(arriving, kind)):
            return True
        if required:
            self.breach(f"The code gave {kind} where the reference gave a plain value.")
        return False

    def ask(self, operation: str, *args: Any) -> Any:
        if not hasattr(self, "channel"):
            self.channel = Channel(self.listener.accept()[0], 1, self.wait)
        place, frame = self.place, test_frame()
        before = (place.file, place.expression, place.arriving)
        name = args[1] if operation in ("get", "method") else ""
        if operation == "get" and name.startswith(RUNNER_ATTRIBUTES):
            raise AttributeError(name)
        if operation == "dir" and caller_module() == "freezegun.api":
            return []
        if name == "__doc__" and caller_module() == "doctest":
            self.breach("A test would run examples from the code's docstrings.")
        if frame:
            code = frame.f_code
            place.file, place.expression = code.co_filename, position(code, code.co_firstlineno, frame.f_lasti)
            self.recorder.note(place.file, digest(place.file))
        is_named = operation == "method" or (place.file, place.expression) in self.star_imports
        place.arriving = f"{operation} {name if is_named else ''}"
        # The runner only looks at things, and no test sees what it gets.
        if operation == "describe" or (not frame and operation == "get"):
            place.arriving = "anything"
        if self.depth == 0:
            self.forget_old_containers()
        self.is_patching = operation == "set"
        try:
            if operation == "method":
                return comparisons.ask_method(self, super().ask, *args)
            if name == "__all__" and type(args[0]) is ModuleStandIn:
                return star_names(self, args[0], super().ask)
            return super().ask(operation, *args)
        finally:
            place.file, place.expression, place.arriving = before

    def decode_as(self, arriving: str, data: Any) -> Any:
        before, self.place.arriving = self.place.arriving, arriving
        try:
            return self.decode(data)
        finally:
            self.place.arriving = before

    def read(self, message: Any) -> Any:
        try:
            kind, body, changes, news = message
            for container in changes:
                self.decode_as("changes", container)
            events = self.decode_as("anything", news) if news else ()
            if kind == "raise":
                values = [self.decode_raised(value) for value in body]
            else:
                arriving = {"return": self.place.arriving, "warn": "anything", "describe": "anything"}.get(kind)
                # An operation's target is one of the suite's own, which `is_granted` checks.
                skip = 0 if arriving else 3 if kind in ("method", "member") else 1
                values = [self.decode_as("anything", value) for value in body[:skip]]
                values += [self.decode_as(arriving or "arguments", value) for value in body[skip:]]
            self.take_news(events)
            return values
        except Exception as error:
            self.breach(f"The code's side sent something that makes no sense ({type(error).__name__}: {error}).")

    def decode_raised(self, data: Any) -> Any:
        if type(data) is bool:
            return data
        # An exception of the code's own class is an object, but one that may always be raised.
        is_shallow = data[0] == "yours" or (data[0] == "object" and data[3] is None)
        error = self.decode_as("anything" if is_shallow else "raised", data)
        families = [base for base in type(error).__mro__ if not isinstance(base, Mirror)]
        leaves = [a for a in families if issubclass(a, BaseException) and sum(issubclass(b, a) for b in families) == 1]
        if not leaves:
            raise TypeError("That is not an exception.")
        if len(leaves) > 1 and not (len(leaves) <= 3 and self.allows("raise", *sorted(a.__name__ for a in leaves))):
            self.breach("The code raised an exception that passes for several kinds at once.")
        return error

    def decode_yours(self, number: int) -> Any:
        value = self.exported[number]
        if type(value) not in (object, types.FunctionType):
            self.admit("one of the test's objects")
        return value

    def decode_class(self, number: int, name: str) -> Any:
        cls = super().decode_class(number, name)
        if isinstance(cls, Mirror):
            self.admit("an object")
        return cls

    def decode_error(self, number: int, class_data: Any, args: Any, fields: Any) -> Any:
        if self.place.arriving == "raised" and isinstance(self.class_from(class_data), Mirror):
            return self.decode_as("anything", ["object", number, class_data, None])
        if type(self.imported.get(number)).__class__ is not type:
            raise TypeError("That is not an exception.")
        return super().decode_error(number, class_data, args, fields)

    def decode_object(self, number: int, class_data: Any, plain: Any) -> Any:
        value = super().decode_object(number, class_data, plain)
        if id(value) in numbers and class_data[0] == "class":
            module, _, name = class_data[2].rpartition(".")
            if class_data[2] in APPARENT_CLASSES and module in sys.modules:
                stand_ins.apparent_classes[id(value)] = getattr(sys.modules[module], name)
            elif module == "builtins" and name in APPARENT_BUILTINS:
                stand_ins.apparent_classes[id(value)] = APPARENT_BUILTINS[name]
        return value

    def real_class(self, name: str) -> Any:
        module, _, attribute = name.rpartition(".")
        if name == "enum.Enum":
            return Enum
        if listed_class(name) or is_in_repository(module) or module.partition(".")[0] in STEERING_PACKAGES:
            return listed_class(name)
        cls = vars(sys.modules[module]).get(attribute)
        if type(cls) is not type or not issubclass(cls, BaseException):
            return cls if module == "numbers" and isinstance(cls, type) else None
        return cls if cls.__module__.partition(".")[0] not in STEERING_PACKAGES else None

    def mirror(self, number: int) -> Any:
        cls = super().mirror(number)
        if not isinstance(cls, Mirror):
            raise TypeError("That is not a class.")
        return cls

    def may_extend(self, base: Any) -> bool:
        """Not any class of the suite's will do, since its methods would run on what the code says."""
        if base.__module__ == "builtins" or base is Enum or isinstance(base, Mirror):
            return base is not type
        return base is self.real_class(f"{base.__module__}.{base.__qualname__}")

    def encode_object(self, value: Any, seen: set[int]) -> Any:
        cls = type(value)
        if issubclass(cls, (AssertionError, Breach)) or (
            issubclass(cls, BaseException) and cls.__module__.startswith(("_pytest", "unittest"))
            or cls.__name__ in ("Failed", "Skipped", "XFailed") and not is_in_repository(cls.__module__)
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
            {"print": show_output, "log": show_log, "variable": self.set_variable}[kind](*details)

    def set_variable(self, name: str, value: str | None) -> None:
        """Only in Python's copy of the environment, so that no program that a test starts inherits it."""
        if not name.startswith(LOADER_VARIABLES) and self.recorder.allows("", "variable", name):
            variables = vars(environ)["_data"]
            variables.pop(fsencode(name), None) if value is None else variables.update({fsencode(name): fsencode(value)})

    def perform(self, operation: str, args: Any) -> Any:
        if operation == "describe":
            return self.describe(self.exported[args[0]])
        if operation == "warn":
            warning, filename, lineno, module = args
            return show_warning(warning, str(filename), int(lineno), str(module), test_frame())
        if operation not in OPERATIONS or not is_granted(operation, args, self.lent_classes):
            raise AttributeError(f"The test does not grant this: {operation} {args[1:2] if operation != 'call' else ''}")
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
        return self.masked_text(result) if operation == "method" and args[1] == "__repr__" else result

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
        self.breaches, self.compares_objects, self.uncalled = [], False, set()

    def verdict(self) -> str | None:
        """Why the test fails, whatever its runner says."""
        if self.recorder.skipped_callbacks():
            self.breaches.append("The code skipped a callback that the reference called.")
        if not (self.recorder.expected or self.recorder.is_reference) and any(map(checks_something, self.uncalled)):
            self.breaches.append("The code never called a callback that holds assertions.")
        return self.breaches[0] if self.breaches else None
