"""A stand-in has the other side answer for one of its objects. A mirror does so for one of its classes."""

from __future__ import annotations

import enum
import sys
from types import MethodType, ModuleType
from typing import Any, Callable

from .values import BASE_VALUES, CONTAINERS

ARITHMETIC = "add sub mul matmul truediv floordiv mod divmod pow lshift rshift and xor or".split()
COMPARISONS = {f"__{name}__" for name in "eq ne lt le gt ge contains".split()}
OPERATORS = COMPARISONS | {f"__{form}{name}__" for name in ARITHMETIC for form in ("", "r", "i")}
# The special methods that are forwarded. A mirror has only those that its class has.
PROTOCOL = OPERATORS | {
    f"__{name}__"
    for name in """call repr str bytes format hash bool len iter next reversed getitem setitem delitem neg pos abs
    invert int float complex index round trunc floor ceil enter exit aenter aexit aiter anext fspath
    get set delete set_name""".split()
}
# What each side keeps for itself.
LOCAL = {
    f"__{name}__"
    for name in "class traceback cause context suppress_context notes reduce_ex copy deepcopy await".split()
} | {"with_traceback", "add_note"}
LOCAL_TO_CLASSES = LOCAL | {
    f"__{name}__" for name in "name qualname module mro bases base flags subclasses new prepare".split()
}
LOCAL_TO_MODULES = {f"__{name}__" for name in "class name path spec loader file package cached".split()}

# By `id`: the other side's number for each stand-in and mirror. They all live as long as the process.
numbers: dict[int, int] = {}
# By `id`: the class that `isinstance` takes a stand-in for, besides its own.
apparent_classes: dict[int, type] = {}
# This process's one end of the link.
peer: Any = None


class Member:
    """An entry of a mirror, which is where Python looks for an operator, and where `super()` looks."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.owner: Any = None

    def __get__(self, instance: Any, cls: Any = None) -> Any:
        if instance is None or self.name not in PROTOCOL:
            return peer.ask("member", self.owner, self.name, instance, cls)
        return MethodType(self, instance)

    def __call__(self, instance: Any, /, *args: Any, **keywords: Any) -> Any:
        return peer.ask("method", self.owner, self.name, instance, args, *keywords.items())


class StandIn:
    def __getattribute__(self, name: str) -> Any:
        if name == "__class__":
            return apparent_classes.get(id(self), type(self))
        if name in LOCAL or is_defined_here(type(self), name):
            return object.__getattribute__(self, name)
        return peer.ask("get", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in LOCAL:
            object.__setattr__(self, name, value)
        else:
            peer.ask("set", self, name, value)

    def __delattr__(self, name: str) -> None:
        peer.ask("delete", self, name)

    def __dir__(self) -> Any:
        return peer.ask("dir", self)

    def __copy__(self) -> Any:
        return peer.ask("copy", self)

    def __deepcopy__(self, memo: object) -> Any:
        return peer.ask("deepcopy", self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return unpickle, (peer.ask("pickle", self, protocol),)


def unpickle(data: bytes) -> Any:
    return peer.ask("unpickle", data)


def is_defined_here(cls: type, name: str) -> bool:
    """Whether it is a method that a subclass on this side added, which the other side then cannot replace."""
    for base in type.__getattribute__(cls, "__mro__"):
        entry = type.__getattribute__(base, "__dict__").get(name)
        if entry is not None:
            return id(base) in numbers and type(entry) is type(unpickle)
    return False


def forwarded(name: str) -> Any:
    return lambda cls, /, *args, **keywords: peer.ask("special", cls, name, args, *keywords.items())


class Mirror(type):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **keywords: Any) -> Any:
        """A subclass of a mirror is made on the other side, with callbacks for its methods."""
        cell = namespace.pop("__classcell__", None)
        made = peer.ask("subclass", name, bases, peer.class_body(namespace), keywords)
        if cell is not None:
            cell.cell_contents = made
        for key, value in namespace.items():
            if type(value) is type(unpickle) and not key.startswith("_") and id(made) in numbers:
                type.__setattr__(made, key, value)
        return made

    def __init__(cls, *args: Any, **keywords: Any) -> None:
        pass

    @classmethod
    def __prepare__(cls, *args: Any, **keywords: Any) -> Any:
        return {}

    def __getattribute__(cls, name: str) -> Any:
        if name in LOCAL_TO_CLASSES or id(cls) not in numbers:
            return type.__getattribute__(cls, name)
        return peer.ask("get", cls, name)

    def __setattr__(cls, name: str, value: Any) -> None:
        peer.ask("set", cls, name, value)
        if name in PROTOCOL:
            add_member(cls, name)
        elif is_defined_here(cls, name) and name in type.__getattribute__(cls, "__dict__"):
            add_member(cls, name)

    def __call__(cls, /, *args: Any, **keywords: Any) -> Any:
        return peer.ask("call", cls, args, *keywords.items())

    def __instancecheck__(cls, value: Any) -> bool:
        return type.__instancecheck__(cls, value) or (
            "__virtual__" in type.__getattribute__(cls, "__dict__") and peer.ask("isinstance", value, cls)
        )

    __delattr__: Any = StandIn.__delattr__
    __dir__: Any = StandIn.__dir__
    __getitem__ = forwarded("__getitem__")


class EnumMirror(Mirror, enum.EnumMeta):
    __iter__ = forwarded("__iter__")
    __len__ = forwarded("__len__")
    __contains__ = forwarded("__contains__")
    __reversed__ = forwarded("__reversed__")


def add_member(cls: type, name: str) -> None:
    member = Member(name)
    member.owner = cls
    type.__setattr__(cls, name, member)


def make_mirror(module: str, qualname: str, bases: list[type], names: list[str], unset: list[str]) -> Any:
    """`bases` are mirrors and plain classes. `unset` are the special methods that the class sets to None."""
    if not any(isinstance(base, Mirror) for base in bases):
        bases = [StandIn, *bases]
    body = {"__module__": module, "__qualname__": qualname, "__init_subclass__": lambda cls: None}
    meta = EnumMirror if any(isinstance(base, enum.EnumMeta) for base in bases) else Mirror
    cls: Any = type.__new__(meta, qualname.rpartition(".")[2], tuple(bases), body)
    for name in names:
        if (
            name in PROTOCOL
            or name in ("__init__", "__virtual__", "__missing__")
            or not name.startswith("__")
        ):
            add_member(cls, name)
    for name in PROTOCOL.intersection(unset):
        type.__setattr__(cls, name, None)
    if "__await__" in names:
        type.__setattr__(cls, "__await__", lambda self: awaited(self).__await__())
    return cls


async def awaited(stand_in: Any) -> Any:
    return peer.ask("await", stand_in)


def plain_base(cls: type) -> Any:
    return next((base for base in type.__getattribute__(cls, "__mro__") if base in BASE_VALUES), None)


def make_stand_in(cls: Any, value: Any) -> Any:
    """An instance of a mirror. Where that extends a plain type, `value` is what the plain part holds."""
    base = plain_base(cls)
    if base is None:
        maker: Callable[..., Any] = next(
            base.__new__
            for base in cls.__mro__
            if base.__module__ == "builtins" and not isinstance(base, Mirror)
        )
        return maker(cls)
    if base in CONTAINERS:
        return base.__new__(cls)
    if base.__module__ == "datetime":
        return base.__new__(cls, *value.__reduce_ex__(4)[1])
    return base.__new__(cls, value)


def is_import_system() -> bool:
    return sys._getframe(2).f_code.co_filename.startswith("<frozen importlib")


class ModuleStandIn(ModuleType):
    """Its own dictionary holds what the import system needs, and the submodules that live on this side."""

    def __getattribute__(self, name: str) -> Any:
        own = ModuleType.__getattribute__(self, "__dict__")
        if name in LOCAL_TO_MODULES or name in own.get("__own__", ()):
            return ModuleType.__getattribute__(self, name)
        if name == "__dict__" and is_import_system():
            return own
        return peer.ask("get", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        is_submodule = isinstance(value, ModuleType) and value.__name__ == f"{self.__name__}.{name}"
        is_import = is_import_system()
        if name in LOCAL_TO_MODULES or (is_submodule and is_import):
            ModuleType.__setattr__(self, name, value)
        if not is_import:
            peer.ask("set", self, name, value)

    __delattr__: Any = StandIn.__delattr__
    __dir__: Any = StandIn.__dir__
