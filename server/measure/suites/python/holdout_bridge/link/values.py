"""The plain types, which cross by value. Besides stand-ins and exceptions, nothing else is ever built."""

from __future__ import annotations

import collections as co
import datetime as dt
import re
import sys
import time
from collections import abc
from importlib import import_module
from types import MappingProxyType
from typing import Any, Callable

# Takes a value apart, and builds one of the given class from those parts.
Recipe = tuple[Callable[[Any], Any], Callable[..., Any]]


def fields(*names: str) -> Recipe:
    return lambda value: [getattr(value, name) for name in names], lambda cls, *parts: cls(*parts)


def whole(convert: Callable[[Any], Any]) -> Recipe:
    return lambda value: [convert(value)], lambda cls, part: cls(part)


def clock(*names: str) -> Recipe:
    names += ("hour", "minute", "second", "microsecond", "tzinfo", "fold")
    return fields(*names)[0], lambda cls, *parts: cls(*parts[:-1], fold=parts[-1])


def array_parts(value: Any) -> list[Any]:
    return [
        value.dtype.str,
        value.shape,
        tuple(value.ravel().tolist()) if value.dtype.hasobject else value.tobytes(),
    ]


def build_array(cls: type, dtype: str, shape: Any, data: Any) -> Any:
    numpy = import_module("numpy")
    flat = numpy.frombuffer(data, dtype).copy() if type(data) is bytes else numpy.fromiter(data, object)
    return flat.reshape(shape) if cls is numpy.ndarray else flat[0]


# A lent function's `__dict__` is shared, but for this entry, which the code's side adds.
SIGNATURE = sys.intern("__signature__")
ITEMS: Recipe = (list, lambda cls, *items: cls(items))
TEXT = whole(str)
DATE = ("year", "month", "day")
NUMPY_TYPES = (
    "ndarray bool bool_ float16 float32 float64 complex128 int8 int16 int32 int64 uint8 uint32 uint64"
)

# By name, so that a module is imported only when one of its values arrives.
RECIPES: dict[str, Recipe] = {
    "builtins.int": (lambda value: [hex(value)], lambda cls, digits: cls(digits, 16)),
    "builtins.bytes": (lambda value: [value.decode("latin-1")], lambda cls, text: cls(text, "latin-1")),
    "builtins.complex": fields("real", "imag"),
    "builtins.tuple": ITEMS,
    "builtins.frozenset": ITEMS,
    "builtins.range": fields("start", "stop", "step"),
    "builtins.slice": fields("start", "stop", "step"),
    "builtins.memoryview": whole(bytes),
    "builtins.mappingproxy": (lambda value: value.items(), lambda cls, *items: cls(dict(items))),
    "builtins.dict_keys": (list, lambda cls, *keys: dict.fromkeys(keys).keys()),
    "builtins.dict_values": (list, lambda cls, *values: dict(enumerate(values)).values()),
    "builtins.dict_items": (list, lambda cls, *items: dict(items).items()),
    "builtins.ellipsis": fields(),
    "builtins.NotImplementedType": fields(),
    "datetime.date": fields(*DATE),
    "datetime.time": clock(),
    "datetime.datetime": clock(*DATE),
    "datetime.timedelta": fields("days", "seconds", "microseconds"),
    "datetime.timezone": (lambda value: value.__getinitargs__(), fields()[1]),
    "zoneinfo.ZoneInfo": fields("key"),
    "time.struct_time": whole(tuple),
    "decimal.Decimal": TEXT,
    "fractions.Fraction": fields("numerator", "denominator"),
    "uuid.UUID": TEXT,
    "re.Pattern": (fields("pattern", "flags")[0], lambda cls, pattern, flags: re.compile(pattern, flags)),
    **{f"pathlib.{name}": TEXT for name in ("PosixPath", "PurePosixPath", "PureWindowsPath")},
    **{f"ipaddress.IPv{v}{name}": TEXT for v in "46" for name in ("Address", "Network", "Interface")},
    **{f"numpy.{name}": (array_parts, build_array) for name in NUMPY_TYPES.split()},
}

# These keep their identity, and a change on one side is copied to the other.
CONTAINERS: dict[type, str] = {
    cls: cls.__name__
    for cls in (list, dict, set, bytearray, co.OrderedDict, co.defaultdict, co.Counter, co.deque)
}

# A subclass of one of these has a plain value, which the function takes without running the subclass's code.
BASE_VALUES: dict[type, Callable[[Any], Any]] = {
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    bytes: lambda value: bytes(memoryview(value)),
    tuple: lambda value: tuple(tuple.__iter__(value)),
    frozenset: frozenset,
    list: list.copy,
    set: set,
    co.OrderedDict: lambda value: co.OrderedDict(co.OrderedDict.items(value)),
    dict: lambda value: dict(dict.items(value)),
    dt.datetime: lambda value: rebuilt("datetime.datetime", value),
    dt.date: lambda value: rebuilt("datetime.date", value),
    dt.timedelta: dt.timedelta.__pos__,
}


def name_of(cls: type) -> str:
    module = str(cls.__module__).replace("pathlib._local", "pathlib")
    return f"{module}.{cls.__qualname__}"


# The classes that cross by name. Calling any of them is harmless.
CLASSES: dict[str, Any] = {
    name_of(cls): cls
    for cls in (
        *(
            object,
            type,
            bool,
            type(None),
            type(...),
            type(NotImplemented),
            MappingProxyType,
            time.struct_time,
        ),
        *(dt.time, dt.tzinfo, *CONTAINERS, *BASE_VALUES),
        *map(type, (RECIPES.keys(), RECIPES.values(), RECIPES.items())),
        *(getattr(abc, name) for name in vars(sys.modules["_collections_abc"])["__all__"]),
    )
}


def listed_class(name: str) -> Any:
    if name not in CLASSES and name in RECIPES:
        module, _, attribute = name.rpartition(".")
        CLASSES[name] = getattr(import_module(module), attribute)
    return CLASSES.get(name)


def rebuilt(name: str, value: Any) -> Any:
    parts, build = RECIPES[name]
    return build(CLASSES[name], *parts(value))


def contents(container: Any) -> list[Any]:
    """A dictionary's keys come first, and then its values."""
    if not isinstance(container, dict):
        return list(container)
    if SIGNATURE in container:
        container = {key: value for key, value in container.items() if key is not SIGNATURE}
    return [*container, *container.values()]


def refill(container: Any, items: list[Any]) -> None:
    kept = {SIGNATURE: container[SIGNATURE]} if isinstance(container, dict) and SIGNATURE in container else {}
    container.clear()
    if isinstance(container, dict):
        container.update(kept)
        half = len(items) // 2
        for key, value in zip(items[:half], items[half:]):
            container[key] = value
    elif isinstance(container, set):
        container.update(items)
    else:
        container.extend(items)
