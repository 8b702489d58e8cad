"""Stops a test from being turned against the suite with text, files or arguments that the code chose."""

from __future__ import annotations

import ast
import builtins
import sys
from os import O_RDWR, O_WRONLY, fsdecode
from os.path import realpath
from textwrap import dedent
from typing import Any

from ..link.stand_ins import numbers
from ..link.values import listed_class, name_of
from .frames import caller_module, is_test_file
from .grants import is_tests_own
from .surroundings import RUNNER_PACKAGES

STARTS_A_PROGRAM = {"subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "ctypes.dlopen"}
CHANGES_FILES = {"os.symlink", "os.link", "os.rename"}
IMPORTERS = ("importlib", "_frozen_importlib", "_pytest.assertion.rewrite", "zipimport")
SOURCE_READERS = (*IMPORTERS, "tokenize", "linecache")
# These only parse a text, or run one that they built from checked names, or from the suite's own files.
TRUSTED_COMPILERS = {
    *RUNNER_PACKAGES,
    *("ast", "attr", "collections", "dataclasses", "doctest", "hypothesis", "inspect", "traceback"),
}
ANNOTATION_NODES = (
    *(ast.Expression, ast.Name, ast.Load, ast.Attribute, ast.Constant, ast.Subscript, ast.Tuple, ast.List),
    *(ast.BinOp, ast.BitOr, ast.Starred, ast.UnaryOp, ast.USub),
)
PICKLE_HELPERS = {"holdout_bridge.link.stand_ins.unpickle", "copyreg._reconstructor", "_codecs.encode"}
EXPRESSION_NODES = (
    *(ast.Expression, ast.Call, ast.keyword, ast.Name, ast.Load, ast.Attribute, ast.Constant, ast.Tuple),
    *(ast.List, ast.Set, ast.Dict, ast.UnaryOp, ast.unaryop, ast.BinOp, ast.operator),
)


def is_harmless(value: Any) -> bool:
    is_plain_class = type(value) is type and value is not type and listed_class(name_of(value)) is value
    return value is None or id(value) in numbers or is_plain_class


def is_safe_to_run(source: str, frame: Any) -> bool:
    """The test's own text is safe, and so is one like a `repr`, which only builds the code's objects."""
    constants = [text for text in frame.f_code.co_consts if type(text) is str]
    if any(source.strip() in (text.strip(), dedent(text).strip()) for text in constants):
        return True
    scope = {**vars(builtins), **frame.f_globals, **frame.f_locals}
    try:
        nodes = list(ast.walk(ast.parse(source.strip(), mode="eval")))
    except SyntaxError:
        return False
    return all(
        isinstance(node, EXPRESSION_NODES)
        and not (isinstance(node, ast.Name) and not is_harmless(scope.get(node.id)))
        and not (
            isinstance(node, ast.Attribute)
            and (node.attr[0] == "_" or not isinstance(node.value, (ast.Name, ast.Attribute)))
        )
        for node in nodes
    )


def is_called_by_test(frame: Any) -> bool:
    """What a package runs while it is being imported is its own."""
    while frame and not is_test_file(frame.f_code.co_filename):
        if str(frame.f_globals.get("__name__")).startswith(IMPORTERS):
            return False
        frame = frame.f_back
    return frame is not None


def may_compile(source: Any, frame: Any) -> bool:
    """Where a library got a text cannot be seen, so it may run none for a test."""
    is_text = isinstance(source, (str, bytes))
    if is_test_file(frame.f_code.co_filename):
        return is_text and is_safe_to_run(fsdecode(source), frame)
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    if package in TRUSTED_COMPILERS or not is_called_by_test(frame):
        return True
    if not is_text or package not in ("typing", "annotationlib"):
        return False
    return all(isinstance(node, ANNOTATION_NODES) for node in ast.walk(ast.parse(source, mode="eval")))


def watch(guard: Any, shared_folder: str) -> None:
    def is_shared(file: Any) -> bool:
        return file is not None and realpath(fsdecode(file)).startswith(shared_folder + "/")

    def on_open(file: Any, mode: Any, flags: int) -> None:
        is_import = caller_module().startswith(IMPORTERS)
        if type(file) is int or not (guard.place.callbacks or is_import):
            return
        path = realpath(fsdecode(file))
        if is_shared(path):
            if is_import:
                guard.breach("A test would import a file that the code can write.")
        elif not caller_module().startswith(SOURCE_READERS) and path != "/dev/null":
            is_secret = path.startswith("/proc/") or (
                path.startswith("/repo/") and path.endswith((".py", ".pyc"))
            )
            is_private = path.startswith(("/repo/", "/tmp/", "/run/"))
            if (
                is_secret
                or flags & (O_WRONLY | O_RDWR)
                or (is_private and not guard.recorder.allows("", "open", path))
            ):
                guard.breach(f"The code had a callback open {path}.")

    def hook(event: str, args: Any) -> None:
        if event not in events:
            return
        if event == "open":
            on_open(*args)
        elif event in ("compile", "marshal.load", "marshal.loads"):
            if not may_compile(args[0] if event == "compile" else None, sys._getframe(1)):
                guard.breach("A test would run text that the code may have written.")
        elif event in ("import", "ctypes.dlopen") and is_shared(args[event == "import"]):
            guard.breach("A test would load a library that the code can write.")
        elif event == "pickle.find_class":
            name = ".".join(args)
            found = (
                vars(sys.modules.get(args[0], builtins)).get(args[1]) if args[0] in sys.modules else builtins
            )
            is_codes = id(sys.modules.get(args[0])) in numbers and "." not in args[1]
            is_own = isinstance(found, type) and (is_tests_own(found) or is_harmless(found))
            if not (
                is_codes
                or is_own
                or name in PICKLE_HELPERS
                or args[0] == "__builtin__"
                and listed_class(f"builtins.{args[1]}")
            ):
                guard.breach(f"A test would unpickle {name}, which the code may have chosen.")
        elif event != "import" and guard.place.callbacks and not caller_module().startswith(IMPORTERS):
            guard.breach(f"The code had a callback use {event}.")

    events = {"open", "compile", "import", "marshal.load", "marshal.loads", "pickle.find_class"}
    events |= {*STARTS_A_PROGRAM, *CHANGES_FILES}
    sys.addaudithook(hook)
