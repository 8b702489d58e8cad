"""Checks each value that arrives from the code. Nothing about it is trusted.

A breach is remembered as well as raised, so it fails the test even if the test or the code catches it.
"""

from __future__ import annotations

import sys
import types
from enum import Enum
from threading import local
from typing import Any, NoReturn

from ..link import stand_ins
from ..link.codec import are_same, is_in_repository
from ..link.stand_ins import Mirror, numbers
from ..link.values import contents, listed_class
from .grants import is_installed
from .lending import Lender, public_name
from .recording import Recorder
from .surroundings import RUNNER_PACKAGES

# Their exceptions steer a test run: they skip a test, end it early or discard an example.
STEERING_PACKAGES = (*RUNNER_PACKAGES, "hypothesis", "doctest", "bdb", "nose")
# `isinstance` takes a stand-in for one of these if the code says so.
APPARENT_CLASSES = {
    *("_io.StringIO", "_io.BytesIO", "logging.Logger", "re.Match", "functools.partial", "builtins.property"),
    *("argparse.Namespace", "argparse.ArgumentParser", "types.SimpleNamespace", "inspect.Signature"),
}
APPARENT_BUILTINS = {
    "function": types.FunctionType,
    "method": types.MethodType,
    "generator": types.GeneratorType,
}


class Breach(BaseException):
    """The code did something that no passing test allows."""


class Place(local):
    """Where the current thread is using the code: a file, an expression in it, and what is arriving."""

    file = ""
    expression = ""
    arriving = "arguments"
    callbacks = 0
    # The containers whose contents this message has given, and what they arrived as.
    filled: set[tuple[int, str]] = set()


class Receiver(Lender):
    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder
        self.place = Place()
        self.breaches: list[str] = []

    def breach(self, message: str) -> NoReturn:
        self.breaches.append(message)
        raise Breach(message)

    def allows(self, *what: str) -> bool:
        """Whether the reference did this too, at this place in the test."""
        return self.recorder.allows(self.place.file, self.place.expression, *what)

    def admit(self, kind: str, required: bool = True) -> bool:
        arriving = self.place.arriving
        if arriving == "anything" or (
            self.recorder.allows("", kind) if arriving == "changes" else self.allows(arriving, kind)
        ):
            return True
        if required:
            self.breach(f"The code gave {kind} where the reference gave a plain value.")
        return False

    def read_as(self, arriving: str, data: Any) -> Any:
        before, self.place.arriving = self.place.arriving, arriving
        try:
            return self.decode(data)
        finally:
            self.place.arriving = before

    def read(self, message: Any) -> Any:
        outer, self.place.filled = self.place.filled, set()
        try:
            kind, body, changes, news = message
            for container in changes:
                self.read_as("changes", container)
            events = self.read_as("anything", news) if news else ()
            if kind == "raise":
                values = [self.read_raised(value) for value in body]
            elif kind == "warn":
                values = [self.read_raised(body[0]), *map(self.decode, body[1:])]
            else:
                arriving = {"return": self.place.arriving, "describe": "anything"}.get(kind)
                # An operation's target is one of the suite's own, which `is_granted` checks.
                skip = 0 if arriving else 3 if kind in ("method", "member") else 1
                values = [self.read_as("anything", value) for value in body[:skip]]
                values += [self.read_as(arriving or "arguments", value) for value in body[skip:]]
            self.take_news(events)
            return values
        except Exception as error:
            self.breach(
                f"The code's side sent something that makes no sense ({type(error).__name__}: {error})."
            )
        finally:
            self.place.filled = outer

    def read_raised(self, data: Any) -> Any:
        if type(data) is bool or data is None:
            return data
        # An exception of the code's own class is an object, but one that may always be raised.
        is_shallow = data[0] == "yours" or (data[0] == "object" and data[3] is None)
        is_shallow = is_shallow or (data[0] == "error" and isinstance(self.class_from(data[2]), Mirror))
        error = self.read_as("anything" if is_shallow else "raised", data)
        families = [base for base in type(error).__mro__ if not isinstance(base, Mirror)]
        leaves = [
            a
            for a in families
            if issubclass(a, BaseException) and sum(issubclass(b, a) for b in families) == 1
        ]
        if not leaves:
            raise TypeError("That is not an exception.")
        if len(leaves) > 1 and not (
            len(leaves) <= 3 and self.allows("raise", *sorted(a.__name__ for a in leaves))
        ):
            self.breach("The code raised an exception that passes for several kinds at once.")
        return error

    def decode_yours(self, number: int) -> Any:
        value = self.exported[number]
        if public_name(value):
            self.admit("an object")
        elif type(value) not in (object, types.FunctionType):
            self.admit("one of the test's objects")
        return value

    def decode_class(self, number: int, name: str) -> Any:
        cls = super().decode_class(number, name)
        if isinstance(cls, Mirror):
            self.admit("an object")
        return cls

    def decode_error(self, number: int, class_data: Any, args: Any, fields: Any) -> Any:
        if self.place.arriving == "anything" and not isinstance(self.class_from(class_data), Mirror):
            return self.read_as("raised", ["error", number, class_data, args, fields])
        if number in self.imported and isinstance(type(self.imported[number]), Mirror):
            self.admit("an object")
        error = super().decode_error(number, class_data, args, fields)
        if not issubclass(type(error), BaseException):
            raise TypeError("That is not an exception.")
        return error

    def decode_container(self, number: int, name: str, extra: Any, items: Any) -> Any:
        """What came in unchecked must not end up in a container that a test looks at."""
        place = self.place
        if items is None and (number, place.arriving) not in place.filled:
            raise TypeError("A container has no contents.")
        place.filled.add((number, place.arriving))
        if items is None or place.arriving != "anything" or number not in self.containers:
            return super().decode_container(number, name, extra, items)
        if are_same([self.decode(item) for item in items], contents(self.containers[number])):
            return self.containers[number]
        return self.read_as("changes", ["container", number, name, extra, items])

    def decode_object(self, number: int, class_data: Any, plain: Any) -> Any:
        value = super().decode_object(number, class_data, plain)
        if id(value) in numbers and class_data[0] == "class":
            module, _, name = class_data[2].rpartition(".")
            if module in sys.modules and (class_data[2] in APPARENT_CLASSES or is_installed(module)):
                cls = vars(sys.modules[module]).get(name)
                if isinstance(cls, type):
                    stand_ins.apparent_classes[id(value)] = cls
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
