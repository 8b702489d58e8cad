"""The code's side: it imports the deliverable and does as the suite asks."""

from __future__ import annotations

import importlib.util
import inspect
import io
import pickle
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
        return {key: value for key, value in vars(target).items() if key != "__builtins__"}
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
        self.operations = {
            **OPERATIONS,
            "get": get,
            "import": load,
            "subclass": subclass,
            "isinstance": isinstance,
            "pickle": pickle.dumps,
            "unpickle": pickle.loads,
            "describe": lambda number: self.describe(self.exported[number]),
        }

    def perform(self, operation: str, args: Any) -> Any:
        return self.operations[operation](*args)

    def news(self) -> Any:
        return self.surroundings.report()

    def take_news(self, news: Any) -> None:
        self.surroundings.apply(news)

    def real_class(self, name: str) -> Any:
        return listed_class(name)

    def class_from(self, data: Any) -> Any:
        return self.decode(data)

    def decode_named(self, module: str, qualname: str) -> Any:
        return named(module, qualname)

    def decode_posing(self, encoded: Any, cls: Any) -> Any:
        stand_in = self.decode(encoded)
        stand_ins.apparent_classes[id(stand_in)] = self.decode(cls)
        return stand_in

    def decode_built(self, maker: Any, *args: Any) -> Any:
        return self.decode(maker)(*map(self.decode, args))

    def decode_pickled(self, number: int, data: str, parts: list[Any]) -> Any:
        if number not in self.imported:
            unpickler: Any = type("Unpickler", (pickle.Unpickler,), {"persistent_load": lambda _, at: self.decode(parts[at])})
            self.adopt(number, unpickler(io.BytesIO(data.encode("latin-1"))).load())
        return self.imported[number]

    def decode_function(self, number: int, details: Any) -> Any:
        """A real function, since decorators look closely at what they are given."""
        if number in self.imported:
            return self.imported[number]
        kind, parameters, attributes = self.decode(details)
        scope = {"forward": lambda *args, **keywords: self.ask("call", function, args, *keywords.items())}
        exec(FUNCTIONS[kind], scope)
        function: Any = scope["function"]
        function.__signature__ = inspect.Signature(
            [inspect.Parameter(name, how, default=default, annotation=note) for name, how, default, note in parameters]
        )
        for name, value in attributes:
            setattr(function, name, value)
        return self.adopt(number, function)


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
