"""How the suite's own objects go to the code: by name, as a copy, or lent. None of it names a test."""

from __future__ import annotations

import inspect
import io
import logging
import re
import sys
from functools import partial, reduce
from types import BuiltinFunctionType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

from ..link.codec import is_in_repository
from ..link.peer import Peer
from ..link.pickles import pickle_around
from ..link.stand_ins import numbers
from ..link.values import name_of
from .grants import SHARED_MODULES, is_mock, is_sealed, is_tests_own

ALIAS = re.compile(r"hidden_name_\d+_")
SCOPE = re.compile(r"[\w.]+(?=\.<locals>)|\b[Tt]est[\w.]+")
DESCRIPTORS = (classmethod, staticmethod)


def public_name(value: Any) -> tuple[str, str] | None:
    """Where the code's side finds the same module, class or function."""
    if issubclass(type(value), ModuleType):
        is_installed = vars(value).get("__spec__") and not is_in_repository(value.__name__)
        return (value.__name__, "") if is_installed else None
    if name_of(type(value)) in ("dataclasses._FIELD_BASE", "dataclasses._MISSING_TYPE"):
        return "dataclasses", getattr(value, "name", "MISSING")
    if not issubclass(type(value), (type, FunctionType, BuiltinFunctionType)):
        return None
    module, qualname = value.__module__, value.__qualname__
    if is_in_repository(module):
        return None
    found = reduce(
        lambda owner, name: getattr(owner, name, None), qualname.split("."), sys.modules.get(module)
    )
    return (module, qualname) if found is value else None


class Lender(Peer):
    def __init__(self) -> None:
        super().__init__(1)
        self.aliases: dict[str, str] = {}
        self.real_names: dict[str, str] = {}
        # The strings sent in this test, so that one that comes back `is` the same.
        self.texts: dict[str, str] = {}
        self.lent_classes: set[int] = set()

    def alias(self, name: str) -> str:
        """Hides what would name a test. A string that comes back with the alias in it gets the name again."""
        alias = self.aliases.setdefault(name, f"hidden_name_{len(self.aliases)}_")
        self.real_names[alias] = name
        return alias

    def masked(self, qualname: str) -> str:
        scope, dot, name = qualname.rpartition(".")
        return (scope and self.alias(scope)) + dot + (self.alias(name) if name.startswith("test") else name)

    def masked_text(self, text: str) -> str:
        """A `repr` may name the test in which a class or function was defined."""
        return SCOPE.sub(lambda match: self.alias(match[0]), text)

    def decode(self, data: Any) -> Any:
        if type(data) is not str:
            return super().decode(data)
        if "hidden_name_" in data:
            return ALIAS.sub(lambda match: self.real_names.get(match[0], match[0]), data)
        return self.texts.get(data, data)

    def class_body(self, namespace: dict[str, Any]) -> dict[str, Any]:
        names = {"__module__": self.alias, "__qualname__": self.masked}
        return {key: names[key](value) if key in names else value for key, value in namespace.items()}

    def describe(self, cls: Any) -> Any:
        if is_sealed(cls):
            return "tests", "Sealed", (), (), (), ()
        module, qualname, bases, names, *rest = super().describe(cls)
        if cls.__repr__ is object.__repr__ and cls.__str__ is object.__str__:
            names = tuple(name for name in names if name not in ("__repr__", "__str__"))
        if is_tests_own(cls):
            module, qualname = self.alias(module), self.masked(qualname)
        names = tuple(name for name in names if name != "__virtual__" and not name.startswith("test"))
        return (module, qualname, tuple(Base(base) for base in bases), names, *rest)

    def encode(self, value: Any, seen: set[int]) -> Any:
        if type(value) is str:
            self.texts[value] = value
            return value
        if type(value) is Base:
            return self.encode_base(value.cls, seen)
        return super().encode(value, seen)

    def encode_base(self, cls: type, seen: set[int]) -> Any:
        """A class that is sent only to describe something else, and so is not lent."""
        if id(cls) in numbers:
            return ["yours", numbers[id(cls)]]
        name = public_name(cls)
        if name and (issubclass(cls, BaseException) or name == ("enum", "Enum")):
            return ["named", *name]
        return ["class", self.export(cls), "" if is_tests_own(cls) else name_of(cls)]

    def encode_class(self, cls: type) -> Any:
        name = public_name(cls)
        if name:
            return ["named", *name]
        self.lent_classes.add(id(cls))
        return self.encode_base(cls, set())

    def class_data(self, cls: type, seen: set[int]) -> Any:
        return self.encode_base(cls, seen)

    def encode_object(self, value: Any, seen: set[int]) -> Any:
        cls, name = type(value), public_name(value)
        if name:
            return ["named", *name, None if issubclass(cls, ModuleType) else self.export(value)]
        if cls is FunctionType:
            return self.encode_function(value, seen)
        if cls in DESCRIPTORS:
            return self.encode_built(seen, cls, value.__func__)
        if cls in (logging.Logger, logging.RootLogger):
            return ["built", ["named", "logging", "getLogger"], value.name]
        if cls is property:
            return self.encode_built(seen, cls, value.fget, value.fset, value.fdel)
        if cls is partial and not value.keywords:
            return self.encode_built(seen, cls, value.func, *value.args)
        if name_of(cls) == "_pytest._py.path.LocalPath":
            return self.encode(sys.modules["pathlib"].Path(value), seen)
        is_foreign = not (
            is_tests_own(cls) or is_mock(value) or is_sealed(value) or issubclass(cls, BaseException)
        )
        is_shared = cls.__module__ in SHARED_MODULES or issubclass(cls, io.IOBase)
        copy = (cls is object or (is_foreign and not is_shared)) and self.encode_copy(value, seen)
        if copy:
            return copy
        if issubclass(cls, ModuleType):
            return ["object", self.export(value), self.encode_base(ModuleType, seen), None]
        encoded = super().encode_object(value, seen)
        apparent = next((base for base in value.__class__.__mro__ if not is_tests_own(base)), object)
        if id(apparent) not in numbers and (
            is_sealed(value) or not public_name(apparent) or apparent is object
        ):
            return encoded
        if is_tests_own(cls) and (apparent.__module__ in ("builtins", "enum") or id(apparent) in numbers):
            return encoded
        return encoded if encoded[0] != "object" else ["posing", encoded, self.encode(apparent, seen)]

    def encode_built(self, seen: set[int], *parts: Any) -> Any:
        return ["built", *[self.encode(part, seen) for part in parts]]

    def encode_copy(self, value: Any, seen: set[int]) -> Any:
        """A copy gives the code no hold on the original."""

        def must_be_lent(part: Any) -> bool:
            cls = type(part)
            if cls is MappingProxyType or (cls.__module__ == "dataclasses" and public_name(part)):
                return True
            if id(part) in numbers or is_tests_own(cls) or is_mock(part):
                return True
            return (
                not public_name(part)
                if issubclass(cls, (type, FunctionType, MethodType))
                else is_sealed(part)
            )

        parts: list[Any] = []
        try:
            data = pickle_around(value, must_be_lent, parts)
        except Exception:
            return None
        return [
            "pickled",
            self.export(value),
            data.decode("latin-1"),
            [self.encode(part, seen) for part in parts],
        ]

    def encode_function(self, function: Any, seen: set[int]) -> Any:
        kind = "generator" if inspect.isgeneratorfunction(function) else "plain"
        header = [
            "function",
            self.export(function),
            "coroutine" if inspect.iscoroutinefunction(function) else kind,
        ]
        if id(function) in seen:
            return [*header, None]
        seen.add(id(function))
        qualname = self.masked(function.__qualname__)
        is_test = function.__name__.startswith("test")
        # A mock made by `create_autospec` is a function whose attributes are what the test checks.
        is_shareable = not is_test and "mock" not in vars(function)
        public = {key: value for key, value in vars(function).items() if not key.startswith("__")}
        attributes = {
            # Decorators keep things there, so it is shared wherever it holds nothing of Python's own.
            "__dict__": {}
            if not is_shareable
            else public
            if len(public) < len(vars(function))
            else vars(function),
            "__name__": self.masked(function.__name__),
            "__qualname__": qualname,
            "__module__": self.alias(str(function.__module__)),
            "__doc__": None if is_test else function.__doc__,
            **{
                name: getattr(function, name)
                for name in ("__annotations__", "__defaults__", "__kwdefaults__")
            },
        }
        parameters = [
            (p.name, int(p.kind), p.default, p.annotation)
            for p in inspect.signature(function).parameters.values()
        ]
        return [*header, self.encode((tuple(parameters), tuple(attributes.items())), seen)]


class Base:
    def __init__(self, cls: type) -> None:
        self.cls = cls
