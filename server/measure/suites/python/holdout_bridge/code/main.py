"""The code's side: it imports the deliverable and does as the suite asks."""

from __future__ import annotations

import importlib.util
import inspect
import socket
import sys
import time
import types
from functools import reduce
from importlib import import_module, reload
from typing import Any

from ..link import stand_ins
from ..link.channel import Channel
from ..link.peer import OPERATIONS, Peer
from ..link.pickles import pickle_around, unpickle
from ..link.roots import restore_roots
from ..link.values import listed_class
from .surroundings import Surroundings


def load(name: str, path: str | None, how: str) -> Any:
    if how == "reload":
        return reload(sys.modules[name])
    if how == "afresh":
        sys.modules.pop(name, None)
    if how != "by path":
        return import_module(name)
    spec: Any = importlib.util.spec_from_file_location(name, path)
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def get(target: Any, name: str) -> Any:
    if name == "__dict__" and isinstance(target, types.ModuleType):
        return types.MappingProxyType(
            {key: value for key, value in vars(target).items() if key != "__builtins__"}
        )
    return getattr(target, name)


def subclass(name: str, bases: Any, body: dict[str, Any], keywords: dict[str, Any]) -> type:
    def fill(namespace: Any) -> None:
        for key, value in body.items():
            namespace[key] = value

    return types.new_class(name, bases, keywords, fill)


def named(module: str, qualname: str) -> Any:
    return reduce(getattr, filter(None, qualname.split(".")), import_module(module))


class CodePeer(Peer):
    def __init__(self, connection: socket.socket) -> None:
        super().__init__(-1)
        self.channel = Channel(connection, -1, self.wait)
        self.surroundings = Surroundings(self)
        self.pickled_parts: list[Any] = []
        self.operations: dict[str, Any] = {
            **OPERATIONS,
            "get": get,
            "entry": lambda target, name: target.__dict__[name],
            "import": load,
            "subclass": subclass,
            "isinstance": isinstance,
            "pickle": self.pickle,
            "unpickle": lambda data: unpickle(data, self.pickled_parts.__getitem__),
            "describe": lambda number: self.describe(self.exported[number]),
        }

    def perform(self, operation: str, args: Any) -> Any:
        return self.operations[operation](*args)

    def pickle(self, value: Any, protocol: int) -> bytes:
        """What a test defined cannot be imported here, so it is kept aside."""

        def is_tests(part: Any) -> bool:
            return id(part) in stand_ins.numbers or (
                isinstance(part, type) and "hidden_name_" in part.__module__
            )

        return pickle_around(value, is_tests, self.pickled_parts, protocol)

    def news(self) -> Any:
        return self.surroundings.report()

    def take_news(self, news: Any) -> None:
        self.surroundings.apply(news)

    def encode_container(self, container: Any, seen: set[int]) -> Any:
        if type(container) is dict and "__builtins__" in container:
            # A module's globals, as a patched `__import__` is given them.
            container = {key: container.get(key) for key in ("__name__", "__package__")}
        return super().encode_container(container, seen)

    def real_class(self, name: str) -> Any:
        return listed_class(name)

    def class_from(self, data: Any) -> Any:
        return self.decode(data)

    def decode_named(self, module: str, qualname: str, number: int | None = None) -> Any:
        found = named(module, qualname)
        return found if number is None else self.adopt(number, found)

    def decode_posing(self, encoded: Any, cls: Any) -> Any:
        stand_in = self.decode(encoded)
        stand_ins.apparent_classes[id(stand_in)] = self.decode(cls)
        return stand_in

    def decode_built(self, maker: Any, *args: Any) -> Any:
        return self.decode(maker)(*map(self.decode, args))

    def decode_pickled(self, number: int, data: str, parts: list[Any]) -> Any:
        if number not in self.imported:
            self.adopt(number, unpickle(data.encode("latin-1"), lambda at: self.decode(parts[at])))
        return self.imported[number]

    def decode_function(self, number: int, kind: str, details: Any) -> Any:
        """A real function, since decorators look closely at what they are given."""
        if number not in self.imported:
            scope: Any = {
                "forward": lambda *args, **keywords: self.ask("call", function, args, *keywords.items())
            }
            exec(FUNCTIONS[kind], scope)
            self.adopt(number, scope["function"])
        function = self.imported[number]
        if details:
            parameters, attributes = self.decode(details)
            for name, value in attributes:
                setattr(function, name, value)
            function.__signature__ = inspect.Signature(
                [inspect.Parameter(p[0], p[1], default=p[2], annotation=p[3]) for p in parameters]
            )
        return function


FUNCTIONS = {
    kind: compile(f"{keyword} function(*args, **keywords): {body}", "<test>", "exec")
    for kind, keyword, body in (
        ("plain", "def", "return forward(*args, **keywords)"),
        ("generator", "def", "return (yield from forward(*args, **keywords))"),
        ("coroutine", "async def", "return await forward(*args, **keywords)"),
    )
}


def main(settings: dict[str, Any]) -> None:
    connection = socket.socket(socket.AF_UNIX)
    while connection.connect_ex(settings["socket"]) != 0:
        time.sleep(0.01)
    peer = CodePeer(connection)
    restore_roots(settings)
    peer.wait()
