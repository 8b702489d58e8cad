"""Callbacks that hold assertions. Code that never calls one would otherwise pass its test."""

from __future__ import annotations

import ast
import inspect
from functools import lru_cache
from textwrap import dedent
from types import CodeType, FunctionType, MethodType
from typing import Any

from .frames import is_test_file
from .grants import is_mock


def code_of(callback: Any) -> CodeType | None:
    """The tests' own code that calling it runs, if any."""
    if is_mock(callback):
        callback = callback.side_effect
    if type(callback) is MethodType:
        callback = callback.__func__
    is_tests = type(callback) is FunctionType and is_test_file(callback.__code__.co_filename)
    return callback.__code__ if is_tests else None


@lru_cache(maxsize=None)
def checks_something(code: CodeType) -> bool:
    """`assert False` does not count: it marks a callback that must not be called."""
    try:
        tree = ast.parse(dedent(inspect.getsource(code)))
    except (OSError, SyntaxError):
        return any(name.startswith("assert") for name in code.co_names)
    if code.co_name == "<lambda>":
        return any(name.startswith("assert") for name in code.co_names)
    return any(
        (isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant))
        or (isinstance(node, ast.Attribute) and node.attr.startswith(("assert", "raises")))
        for node in ast.walk(tree)
    )
