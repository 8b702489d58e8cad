"""Values as JSON. A string, a float, a small integer, a boolean and None are themselves. All else is a list:

["value", TYPE, PARTS...]               a copy of a plain value
["container", NUMBER, TYPE, EXTRA, ITEMS]  a list, dictionary or set that both sides keep in step
["yours", NUMBER]                       one of the receiver's objects, coming back
["class", NUMBER, NAME]                 a plain class or an exception's, or else one to mirror
["error", NUMBER, CLASS, ARGS, FIELDS]  an exception whose class both sides have
["object", NUMBER, CLASS, PLAIN]        any other object, with the value of its plain base if it has one
["module", NUMBER, NAME], ["coroutine", OBJECT]
"""

from __future__ import annotations

import collections
import sys
from itertools import count, islice
from operator import is_
from types import CoroutineType, ModuleType, TracebackType
from typing import Any

from . import stand_ins
from .stand_ins import Mirror, ModuleStandIn, make_stand_in, numbers, plain_base
from .values import BASE_VALUES, CONTAINERS, RECIPES, contents, listed_class, name_of, refill

SCALARS = {str, float, bool, type(None)}
CONTAINER_TYPES = {name: cls for cls, name in CONTAINERS.items()}
# How many containers are still checked for changes once the call that they crossed in is over.
MAX_WATCHED = 32


def is_in_repository(module: str) -> bool:
    loaded = sys.modules.get(module)
    return loaded is None or id(loaded) in numbers or str(vars(loaded).get("__file__")).startswith("/repo/")


class Codec:
    def __init__(self, side: int) -> None:
        self.next_number = count(side, side).__next__
        self.exported: dict[int, Any] = {}
        self.exported_numbers: dict[int, int] = {}
        self.imported: dict[int, Any] = {}
        self.containers: dict[int, Any] = {}
        self.container_numbers: dict[int, int] = {}
        # By number, oldest first: what the other side believes that a container holds.
        self.watched: dict[int, list[Any]] = {}

    def admit(self, kind: str, required: bool = True) -> bool:
        """Whether a value that is not plain may arrive now."""
        return True

    def real_class(self, name: str) -> Any:
        """This side's own class of that name, if it may stand for the other side's."""
        raise NotImplementedError

    def mirror(self, number: int) -> Any:
        raise NotImplementedError

    def export(self, value: Any) -> int:
        if id(value) not in self.exported_numbers:
            self.exported_numbers[id(value)] = number = self.next_number()
            self.exported[number] = value
        return self.exported_numbers[id(value)]

    def adopt(self, number: int, stand_in: Any) -> Any:
        numbers[id(stand_in)] = number
        self.imported[number] = stand_in
        return stand_in

    def encode(self, value: Any, seen: set[int]) -> Any:
        cls = type(value)
        if cls in SCALARS or (cls is int and value.bit_length() < 64):
            return value
        if id(value) in numbers:
            return ["yours", numbers[id(value)]]
        if cls in CONTAINERS:
            return self.encode_container(value, seen)
        if issubclass(cls, type):
            return self.encode_class(value)
        name = name_of(cls)
        if name in RECIPES:
            return ["value", name, *[self.encode(part, seen) for part in RECIPES[name][0](value)]]
        if name.startswith("freezegun.api.FakeDate"):
            return self.encode(BASE_VALUES[plain_base(cls)](value), seen)
        return None if cls is TracebackType else self.encode_object(value, seen)

    def encode_class(self, cls: type) -> Any:
        return ["class", self.export(cls), name_of(cls).replace("freezegun.api.FakeDate", "datetime.date")]

    def class_data(self, cls: type, seen: set[int]) -> Any:
        """The class of an object that is being sent."""
        return self.encode(cls, seen)

    def encode_container(self, container: Any, seen: set[int]) -> Any:
        number = self.container_numbers.get(id(container)) or self.keep(self.next_number(), container)
        if id(container) in seen:
            return ["container", number, CONTAINERS[type(container)], None, None]
        seen.add(id(container))
        extra = getattr(container, "default_factory", getattr(container, "maxlen", None))
        items = [self.encode(item, seen) for item in self.watch(number)]
        return ["container", number, CONTAINERS[type(container)], self.encode(extra, seen), items]

    def encode_object(self, value: Any, seen: set[int]) -> Any:
        cls, number = type(value), self.export(value)
        if issubclass(cls, ModuleType):
            return ["module", number, value.__name__]
        first = id(value) not in seen
        seen.add(id(value))
        if issubclass(cls, BaseException) and id(cls) not in numbers and not is_in_repository(cls.__module__):
            args = value.__reduce__()[1] if cls.__module__ == "builtins" else value.args
            state = (args, tuple(vars(value).items())) if first else ((), ())
            return ["error", number, self.class_data(cls, seen), *[self.encode(part, seen) for part in state]]
        base = plain_base(cls)
        has_value = base and (first or base not in CONTAINERS)
        plain = self.encode(BASE_VALUES[base](value), seen) if has_value else None
        encoded = ["object", number, self.class_data(cls, seen), plain]
        return ["coroutine", encoded] if cls is CoroutineType else encoded

    def keep(self, number: int, container: Any) -> int:
        self.containers[number] = container
        self.container_numbers[id(container)] = number
        return number

    def watch(self, number: int) -> list[Any]:
        self.watched.pop(number, None)
        self.watched[number] = items = contents(self.containers[number])
        return items

    def changes(self, seen: set[int], everything: bool) -> list[Any]:
        """The containers that changed since they last crossed."""
        changed = []
        for number, before in list(
            islice(reversed(self.watched.items()), None if everything else MAX_WATCHED)
        ):
            now = contents(self.containers[number])
            if len(now) != len(before) or not all(map(is_, now, before)):
                changed.append(self.encode(self.containers[number], seen))
        return changed

    def forget_old_containers(self) -> None:
        if len(self.watched) > MAX_WATCHED:
            self.watched = dict(list(self.watched.items())[-MAX_WATCHED:])

    def decode(self, data: Any) -> Any:
        if type(data) is list:
            return getattr(self, "decode_" + data[0])(*data[1:])
        if type(data) is dict:
            raise TypeError("A JSON object is not a value.")
        return data

    def decode_value(self, name: str, *parts: Any) -> Any:
        return RECIPES[name][1](listed_class(name), *map(self.decode, parts))

    def decode_container(self, number: int, name: str, extra: Any, items: Any) -> Any:
        cls = CONTAINER_TYPES[name]
        if number not in self.containers:
            self.keep(number, cls(maxlen=self.decode(extra)) if cls is collections.deque else cls())
        container = self.containers[number]
        if items is not None:
            if type(container) is collections.defaultdict:
                container.default_factory = self.decode(extra)
            new = [self.decode(item) for item in items]
            # Filling it again would upset whatever is iterating over it.
            if not are_same(new, contents(container)):
                # Hashing a key may ask the other side, which must not hear of it half filled.
                self.watched.pop(number, None)
                refill(container, new)
            self.watch(number)
        return container

    def decode_yours(self, number: int) -> Any:
        return self.exported[number]

    def decode_class(self, number: int, name: str) -> Any:
        known = self.imported.get(number)
        return known if known is not None else self.real_class(name) or self.mirror(number)

    def decode_error(self, number: int, class_data: Any, args: Any, fields: Any) -> Any:
        cls = self.class_from(class_data)
        if isinstance(cls, Mirror):
            return self.decode_object(number, class_data, None)
        if not issubclass(cls, BaseException):
            raise TypeError("That is not an exception.")
        if number not in self.imported:
            args = tuple(self.decode(args))
            error = cls(*args) if cls.__module__ == "builtins" else cls.__new__(cls, *args)
            vars(error).update((key, value) for key, value in self.decode(fields) if not hasattr(cls, key))
            self.adopt(number, error)
        return self.imported[number]

    def class_from(self, data: Any) -> Any:
        """A class that is only needed to build something else."""
        return Codec.decode_class(self, *data[1:]) if data[0] == "class" else self.exported[data[1]]

    def decode_object(self, number: int, class_data: Any, plain: Any) -> Any:
        if not self.admit("an object", required=plain is None):
            return self.decode(plain)
        cls = self.class_from(class_data)
        if not isinstance(cls, Mirror):
            cls = self.mirror(class_data[1])
        base = plain_base(cls)
        if number not in self.imported:
            self.adopt(number, make_stand_in(cls, None if base in CONTAINERS else self.decode(plain)))
        stand_in = self.imported[number]
        if base in CONTAINERS and plain is not None:
            # For functions written in C, which read a list or a dictionary without calling its methods.
            base = dict if issubclass(base, dict) else base
            value = self.decode(plain)
            base.clear(stand_in)
            base.__init__(stand_in, value)
        return stand_in

    def decode_module(self, number: int, name: str) -> Any:
        self.admit("an object")
        return self.imported[number] if number in self.imported else self.adopt(number, ModuleStandIn(name))

    def decode_coroutine(self, encoded: Any) -> Any:
        return stand_ins.awaited(self.decode(encoded))


def are_same(some: list[Any], others: list[Any]) -> bool:
    return len(some) == len(others) and all(map(is_same, some, others))


def is_same(one: Any, other: Any) -> bool:
    return one is other or (type(one) is type(other) and type(one) in (str, int, bytes) and one == other)
