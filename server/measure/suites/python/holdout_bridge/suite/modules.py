"""Imports of the code. In the suite's tree, each editable module has been replaced by a call of `stand_in`."""

from __future__ import annotations

import builtins
import linecache
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from os import listdir, path
from types import ModuleType
from typing import Any, Iterator

from ..link import stand_ins
from ..link.stand_ins import LOCAL_TO_MODULES, ModuleStandIn, numbers
from .frames import caller, getframe, is_test_file, position

# In a test's module, these names would be tests, fixtures or settings.
RUNNER_NAMES = ("test", "pytest", "setup", "teardown", "load_tests", "collect_ignore", "__")
editable: set[str] = set()
loaded: set[str] = set()


def stand_in(scope: dict[str, Any]) -> None:
    name, file = scope["__name__"], scope.get("__file__")
    current = sys.modules.get(name)
    is_found_by_name = not file or file.removesuffix(".py").removesuffix("/__init__").endswith(
        name.replace(".", "/")
    )
    how = "reload" if id(current) in numbers else "afresh" if name in loaded else "by name"
    module = stand_ins.peer.ask("import", name, file, how if is_found_by_name else "by path")
    if type(module) is not ModuleStandIn:
        raise ImportError(f"{name} is not a module.")
    loaded.add(name)
    own = ModuleType.__getattribute__(module, "__dict__")
    own.update({key: scope[key] for key in LOCAL_TO_MODULES & scope.keys()})
    own["__own__"] = {child for folder in scope.get("__path__", ()) for child in suite_modules(folder)}
    if current is None:
        scope["__getattr__"] = lambda attribute: getattr(module, attribute)
    else:
        sys.modules[name] = module


def register_submodule(parent: Any, child: str, module: Any) -> None:
    """The code's package has imported it, so a test expects to find it in `sys.modules`."""
    name = module.__name__
    if type(parent) is ModuleStandIn and name == f"{parent.__name__}.{child}" and name not in loaded:
        if sys.modules.get(parent.__name__) is parent:
            with suppress(ImportError):
                import_module(name)


def suite_modules(folder: str) -> Iterator[str]:
    """The modules in a package of the code's that belong to the suite. The code never answers for them."""
    for entry in listdir(folder) if path.isdir(folder) else ():
        full = path.join(folder, entry)
        if entry.endswith(".py") and full not in editable:
            yield entry.removesuffix(".py")
        elif path.isdir(full) and f"{full}/__init__.py" not in editable and any(suite_modules(full)):
            yield entry


class NewModules:
    """Finds what only the deliverable has. It comes last, and serves only the tests, so it can shadow nothing."""

    def find_spec(self, name: str, folders: Any, target: Any = None) -> ModuleSpec | None:
        frame: Any = getframe(1)
        while str(frame.f_globals.get("__name__")).startswith(("importlib", "_frozen_importlib")):
            frame = frame.f_back
        parent, _, child = name.rpartition(".")
        if not parent and not is_test_file(frame.f_code.co_filename):
            return None
        for folder in folders or sys.path:
            stem = path.join(path.abspath(folder), child)
            is_package = any(file.startswith(stem + "/") for file in editable)
            if is_package or any(file.startswith(stem + ".") for file in editable):
                spec = ModuleSpec(name, self)  # type: ignore[arg-type]
                spec.submodule_search_locations = [stem] if is_package else None
                return spec
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        stand_in(vars(module))


def star_names(guard: Any, module: Any, ask: Any) -> Any:
    """What `from module import *` gives a test. The code's names must not replace those that the test relies on."""
    frame = caller()
    code = frame.f_code
    if not is_test_file(code.co_filename) or "import *" not in linecache.getline(
        code.co_filename, frame.f_lineno
    ):
        return ask("get", module, "__all__")
    guard.star_imports.add((code.co_filename, position(code, code.co_firstlineno, frame.f_lasti)))
    guard.place.arriving = "anything"
    try:
        names = [name for name in ask("get", module, "__all__") if type(name) is str]
    except AttributeError:
        names = [name for name in ask("dir", module) if type(name) is str and not name.startswith("_")]

    def is_safe(name: str) -> bool:
        if name.lower().startswith(RUNNER_NAMES) or name in sys.modules and name in frame.f_globals:
            return False
        is_taken = name in frame.f_globals or hasattr(builtins, name)
        return guard.allows("star", name) and (
            guard.recorder.is_reference or guard.recorder.is_recorded(code.co_filename) or not is_taken
        )

    return list(filter(is_safe, names))
