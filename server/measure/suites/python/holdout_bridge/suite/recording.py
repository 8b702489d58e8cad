"""Holds the deliverable to what the reference did in the same test.

A recording lists, as short hashes, each place where the reference gave something other than a plain value, and
how often it called each callback. Everywhere else the deliverable must give a plain value too. Imports and
fixtures serve many tests, so there it may do whatever any test's recording allows.
"""

from __future__ import annotations

import json
from collections import Counter
from functools import lru_cache
from hashlib import blake2s
from typing import Any


@lru_cache(maxsize=None)
def digest(*parts: str) -> str:
    return blake2s(repr(parts).encode(), digest_size=5).hexdigest()


class Recorder:
    def __init__(self, recordings: dict[str, str] | None, files: list[str]) -> None:
        self.recordings: dict[str, Any] = {
            test: json.loads(text) for test, text in (recordings or {}).items()
        }
        self.is_reference = recordings is None
        self.test_files = set(files)
        self.shared_allowed = {key for recording in self.recordings.values() for key in recording["shared"]}
        # By file, what happened outside the tests' bodies. All files that hold no tests go under "".
        self.shared: dict[str, set[str]] = {"": set()}
        self.begin("")

    def begin(self, test: str) -> None:
        self.test = test
        self.expected: Any = self.recordings.get(test)
        self.allowed = set(self.expected["own"]) if self.expected else set()
        self.own: set[str] = set()
        self.calls: Counter[str] = Counter()
        self.in_body = False

    def is_recorded(self, file: str) -> bool:
        return bool(self.expected) if self.test else digest(file) in self.shared_allowed

    def note(self, file: str, key: str) -> None:
        if not self.in_body:
            self.shared.setdefault(file if file in self.test_files else "", set()).add(key)

    def allows(self, file: str, *what: str) -> bool:
        key = digest(file, *what)
        if (
            self.is_recorded(file)
            and key not in self.allowed
            and (self.in_body or key not in self.shared_allowed)
        ):
            return False
        self.own.add(key)
        self.note(file, key)
        return True

    def skipped_callbacks(self) -> bool:
        return bool(self.expected) and any(self.calls[key] < n for key, n in self.expected["calls"].items())

    def recording(self, file: str) -> str:
        shared = self.shared[""] | self.shared.get(file, set())
        return json.dumps({"own": sorted(self.own), "shared": sorted(shared), "calls": dict(self.calls)})
