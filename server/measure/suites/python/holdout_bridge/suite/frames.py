"""Where in the tests the code is being used."""

from __future__ import annotations

import sys
from functools import lru_cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any

OURS = __file__.rpartition("/suite/")[0]
getframe = sys._getframe


def is_test_file(filename: str) -> bool:
    return filename.startswith(("/repo/", "<doctest")) and "-packages/" not in filename


def test_frame() -> FrameType | None:
    """The innermost frame of the suite's own code."""
    frame: FrameType | None = getframe(1)
    while frame and not is_test_file(frame.f_code.co_filename):
        frame = frame.f_back
    return frame


def caller() -> Any:
    """The innermost frame that is not ours."""
    frame: Any = getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(OURS):
        frame = frame.f_back
    return frame


def caller_module() -> str:
    return str(caller().f_globals.get("__name__"))


@lru_cache(maxsize=None)
def position(code: CodeType, first_line: int, offset: int) -> str:
    """Names one expression. From Python 3.11 on, a call's offset changes as the interpreter warms up."""
    if sys.version_info >= (3, 11):
        return str(next(islice(code.co_positions(), offset // 2, None)))
    return f"{first_line}+{offset}"
