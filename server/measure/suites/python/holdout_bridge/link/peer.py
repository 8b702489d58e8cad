"""One end of the link: it asks the other end, and answers whatever it is asked meanwhile.

A message is [KIND, BODY, CHANGED CONTAINERS, NEWS]. KIND is "return", "raise", or the name of an operation.
"""

from __future__ import annotations

import abc
import copy
import enum
from threading import local
from types import MemberDescriptorType
from typing import Any, Callable

from . import stand_ins
from .channel import Channel
from .codec import Codec
from .stand_ins import PROTOCOL, Mirror, make_mirror
from .values import CONTAINERS

ABSTRACT_MODULES = ("collections.abc", "numbers")
MAX_CAUSES = 8
event_loops = local()


def member(owner: type, name: str, instance: Any, cls: Any) -> Any:
    found: Any = next(
        (vars(base)[name] for base in owner.__mro__ if name in vars(base)), MemberDescriptorType
    )
    if found is MemberDescriptorType:
        raise AttributeError(name)
    return type(found).__get__(found, instance, cls) if hasattr(type(found), "__get__") else found


def run_to_end(awaitable: Any) -> Any:
    """Each side has an event loop of its own, which turns while the other side waits."""
    import asyncio

    outer = asyncio._get_running_loop()
    if not hasattr(event_loops, "idle"):
        event_loops.idle = []
    loop = event_loops.idle.pop() if event_loops.idle else asyncio.new_event_loop()
    asyncio._set_running_loop(None)
    try:
        return loop.run_until_complete(awaitable)
    finally:
        asyncio._set_running_loop(outer)
        event_loops.idle.append(loop)


# What either side may be asked. The suite's side first checks that it granted it.
OPERATIONS: dict[str, Callable[..., Any]] = {
    "get": getattr,
    "set": setattr,
    "delete": delattr,
    "dir": dir,
    "call": lambda target, args, *keywords: target(*args, **dict(keywords)),
    "method": lambda owner, name, instance, args, *keywords: member(owner, name, instance, type(instance))(
        *args, **dict(keywords)
    ),
    "member": member,
    "await": run_to_end,
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "special": lambda cls, name, args: (
        cls[args[0]] if name == "__getitem__" else getattr(type(cls), name)(cls, *args)
    ),
}


class Peer(Codec):
    channel: Channel

    def __init__(self, side: int) -> None:
        super().__init__(side)
        self.depth = 0
        stand_ins.peer = self

    def news(self) -> Any:
        """What the other side should know besides, such as what was printed."""
        raise NotImplementedError

    def take_news(self, news: Any) -> None:
        raise NotImplementedError

    def perform(self, operation: str, args: Any) -> Any:
        raise NotImplementedError

    def send(self, kind: str, body: Any) -> None:
        seen: set[int] = set()
        encoded = [self.encode(value, seen) for value in body]
        news = self.news()
        changes = self.changes(set(), everything=self.depth == 0)
        self.channel.send([kind, encoded, changes, news and self.encode(news, set())])

    def read(self, message: Any) -> Any:
        _, body, changes, news = message
        for container in changes:
            self.decode(container)
        if news:
            self.take_news(self.decode(news))
        return [self.decode(value) for value in body]

    def ask(self, operation: str, *args: Any) -> Any:
        self.send(operation, args)
        return self.wait()

    def wait(self) -> Any:
        while True:
            message = self.channel.receive()
            if message[0] == "return":
                return self.read(message)[0]
            if message[0] == "raise":
                error, *links = self.read(message)
                latest = error
                for is_cause, earlier in zip(links[::2], links[1::2]):
                    setattr(latest, "__cause__" if is_cause else "__context__", earlier)
                    latest = earlier
                raise error
            self.answer(message)

    def answer(self, message: Any) -> None:
        if self.depth == 0:
            self.forget_old_containers()
        try:
            self.depth += 1
            try:
                result = self.perform(message[0], self.read(message))
            finally:
                self.depth -= 1
            self.send("return", [result])
        except BaseException as error:
            self.send("raise", chain_of(error))

    def describe(self, cls: Any) -> Any:
        """What `mirror` needs. Classes that add no state, such as abstract ones, pass on only their methods."""
        bases = [
            base for base in cls.__bases__ if base.__module__ not in (*ABSTRACT_MODULES, "abc", "typing")
        ]
        inherited = {ancestor for base in bases for ancestor in base.__mro__}
        # A mutable base's own methods would answer from a stale copy, and an exception's from no arguments.
        sources = [
            base
            for base in cls.__mro__[:-1]
            if base not in inherited or (base in cls.__bases__ and (base in CONTAINERS or base is enum.Enum))
        ]
        entries = {name: entry for base in reversed(sources) for name, entry in vars(base).items()}
        names = {*entries, "__init__"}
        if issubclass(cls, BaseException) or cls.__repr__ is object.__repr__:
            names |= {"__str__", "__repr__"}
        if any("__instancecheck__" in vars(meta) for meta in type(cls).__mro__[:-2]):
            names.add("__virtual__")
        unset = [name for name in PROTOCOL if entries.get(name, True) is None]
        abstract = [
            base for base in cls.__mro__ if base.__module__ in ABSTRACT_MODULES and base.__name__[0] != "_"
        ]
        return cls.__module__, cls.__qualname__, tuple(bases), tuple(names), tuple(unset), tuple(abstract)

    def mirror(self, number: int) -> Any:
        if number not in self.imported:
            module, qualname, bases, names, unset, abstract = self.ask("describe", number)
            # Another thread may have been quicker.
            if number not in self.imported:
                cls = make_mirror(
                    module,
                    qualname,
                    [b for b in bases if b is not object and self.may_extend(b)],
                    names,
                    unset,
                )
                for base in abstract:
                    if not isinstance(base, Mirror):
                        abc.ABCMeta.register(base, cls)
                self.adopt(number, cls)
        return self.imported[number]

    def may_extend(self, base: Any) -> bool:
        return base is not type

    def class_body(self, namespace: dict[str, Any]) -> dict[str, Any]:
        return namespace


def chain_of(error: BaseException) -> list[Any]:
    """The exception, then for each one before it: whether it is a cause rather than a context, and itself."""
    chain: list[Any] = [error]
    while len(chain) < 2 * MAX_CAUSES:
        last = chain[-1]
        earlier = last.__cause__ if last.__suppress_context__ else last.__context__
        chain += [last.__suppress_context__, earlier]
        if earlier is None:
            break
    return chain
