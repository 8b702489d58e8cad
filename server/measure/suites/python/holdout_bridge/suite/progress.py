"""Tells Holdout, in lines of JSON, what is running and how it ended. Holdout keeps the time."""

from __future__ import annotations

import os
from collections import Counter
from os import getpid, write
from typing import Any

from ..link.channel import to_json

MAX_MESSAGE_LENGTH = 4000


class Progress:
    def __init__(self, settings: dict[str, Any]) -> None:
        # From here on, what is printed goes to the log.
        self.pipe = os.dup(1)
        os.dup2(2, 1)
        self.pid = getpid()
        self.only = None if settings["only"] is None else set(settings["only"])
        self.done = set(settings["done"])
        self.names: Counter[str] = Counter()
        self.guard: Any = None

    def tell(self, **event: Any) -> None:
        data = f"{to_json(event)}\n".encode()
        # A test may fork, and its child may go on to run the remaining tests.
        while data and getpid() == self.pid:
            data = data[write(self.pipe, data) :]

    def id_of(self, file: str, name: str) -> str:
        test = f"{os.path.relpath(file, '/repo')}::{name}"
        self.names[test] += 1
        return test if self.names[test] == 1 else f"{test}#{self.names[test]}"

    def is_wanted(self, test: str) -> bool:
        return test not in self.done and (self.only is None or test in self.only)

    def loading(self, file: str) -> None:
        self.tell(event="loading", file=os.path.relpath(file, "/repo"))

    def collected(self, tests: list[str]) -> None:
        self.tell(event="collected", ids=tests)

    def begin(self, test: str) -> None:
        self.tell(event="begin", id=test)
        if self.guard:
            self.guard.begin(test)

    def in_body(self, value: bool) -> None:
        if self.guard:
            self.guard.recorder.in_body = value

    def end(self, test: str, status: str, message: str) -> None:
        result: dict[str, Any] = {"id": test, "status": status}
        if self.guard:
            breach = self.guard.verdict()
            if breach and status != "skipped":
                result["status"], message = "failed", f"{breach}\n{message}".strip()
            result["recording"] = self.guard.recorder.recording("/repo/" + test.partition("::")[0])
            result["comparesObjects"] = self.guard.compares_objects
        if message:
            half = MAX_MESSAGE_LENGTH // 2
            result["message"] = (
                message if len(message) <= 2 * half else f"{message[:half]}\n...\n{message[-half:]}"
            )
        self.tell(event="result", result=result)
