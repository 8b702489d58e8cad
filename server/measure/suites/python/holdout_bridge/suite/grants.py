"""What the code may do with an object that a test handed to it. Whatever is not granted here is refused."""

from __future__ import annotations

import io
import sys
import types
from typing import Any

from ..link.codec import is_in_repository
from ..link.stand_ins import PROTOCOL, numbers
from .surroundings import RUNNER_PACKAGES

DESCRIPTIVE = {
    f"__{name}__"
    for name in "name doc annotations dataclass_fields dataclass_params slots members match_args version".split()
}
NAMED_TUPLE = {"_fields", "_asdict", "_replace", "_make", "_field_defaults"}
GENERATORS = (types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType)
GENERATOR_METHODS = {"send", "throw", "close", "asend", "athrow", "aclose"}
INTERNALS = (types.FrameType, types.CodeType, types.CellType, types.TracebackType)
# What a test checks a mock by, or sets it up with.
MOCK_CONTROLS = (
    *("assert_", "call_", "await_", "mock_", "called", "method_calls", "return_value", "side_effect"),
    *("reset_mock", "configure_mock", "attach_mock"),
)
# Instances from these modules are shared, where those from any other are copied.
SHARED_MODULES = {
    *("io", "_io", "tempfile", "codecs", "socket", "types", "argparse", "queue", "random", "threading"),
    *("_thread", "array", "collections", "itertools", "functools", "builtins", "contextlib"),
}


def is_mock(value: Any) -> bool:
    return any(base.__name__ == "NonCallableMock" for base in type(value).__mro__)


def is_tests_own(cls: type) -> bool:
    return id(cls) not in numbers and is_in_repository(cls.__module__)


def is_sealed(value: Any) -> bool:
    """The runner's objects, test cases and the interpreter's insides can be held and handed back, and no more."""
    cls = value if issubclass(type(value), type) else type(value)
    if issubclass(cls, INTERNALS) or issubclass(cls, sys.modules["unittest"].TestCase):
        return True
    if is_tests_own(cls):
        return cls.__name__.startswith("Test") and any(name.startswith("test") for name in dir(cls))
    is_runners = cls.__module__.partition(".")[0] in RUNNER_PACKAGES and not cls.__module__.endswith("mock")
    return is_runners and not issubclass(cls, io.IOBase)


def may_read(target: Any, name: str) -> bool:
    if is_sealed(target):
        return False
    if isinstance(target, GENERATORS) and not is_mock(target):
        return name in GENERATOR_METHODS or name in PROTOCOL
    if name in DESCRIPTIVE or (name in PROTOCOL and not issubclass(type(target), type)):
        return True
    if is_mock(target):
        is_set_by_test = name in vars(target) and not name.startswith(("_mock", "_spec", "method_calls"))
        return is_set_by_test or not name.startswith(("_", *MOCK_CONTROLS))
    cls = target if isinstance(target, type) else type(target)
    if is_tests_own(cls):
        return name != "mro" and (not name.startswith("__") or (name == "__dict__" and cls is not target))
    is_shared = cls is not target and (cls.__module__ in SHARED_MODULES or issubclass(cls, io.IOBase))
    is_fake_module = isinstance(target, types.ModuleType) and not vars(target).get("__spec__")
    if isinstance(target, types.ModuleType) and not is_fake_module:
        return False
    return (
        (is_shared and not name.startswith("_"))
        or name in NAMED_TUPLE
        or (name == "__dict__" and cls.__name__ in ("Namespace", "SimpleNamespace"))
    )


def may_write(target: Any, name: str) -> bool:
    """Only data can be changed, and never a method: the test may rely on it."""
    if name.startswith("__") or not may_read(target, name):
        return False
    cls = target if issubclass(type(target), type) else type(target)
    return is_mock(target) or not callable(getattr(cls, name, None))


def is_library_method(operation: str, args: Any) -> bool:
    """Whether it reads a public attribute of an installed package's object, such as a key, that cannot be copied."""
    cls = type(args[0])
    is_public = operation == "get" and type(args[1]) is str and not args[1].startswith("_")
    return (
        is_public
        and not issubclass(cls, (type, types.ModuleType))
        and is_installed(cls.__module__)
        and not is_sealed(args[0])
        and not is_mock(args[0])
    )


def is_installed(module: str) -> bool:
    file = str(getattr(sys.modules.get(module), "__file__", ""))
    return (
        "-packages/" in file
        and not is_in_repository(module)
        and module.partition(".")[0] not in RUNNER_PACKAGES
    )


def is_granted(operation: str, args: Any, lent_classes: set[int]) -> bool:
    """`lent_classes` are those that a test handed over. Having an instance is not having its class."""
    target = args[0]
    if operation in ("method", "member"):
        name, instance = args[1:3]
        # A method is only ever run on an object of the suite's that it belongs to.
        is_own = id(instance) not in numbers and type.__subclasscheck__(target, type(instance))
        return (
            is_own and type(name) is str and may_read(instance, name) and not issubclass(type(instance), type)
        )
    if id(target) in numbers or is_sealed(target):
        return False
    if issubclass(type(target), type) and id(target) not in lent_classes:
        return operation == "get" and args[1] in DESCRIPTIVE | NAMED_TUPLE
    if operation == "get":
        return type(args[1]) is str and may_read(target, args[1])
    if operation in ("set", "delete"):
        return type(args[1]) is str and may_write(target, args[1])
    if operation == "special":
        return args[1] in ("__getitem__", "__iter__", "__len__", "__contains__", "__reversed__")
    return operation in ("call", "await", "dir", "copy", "deepcopy")
