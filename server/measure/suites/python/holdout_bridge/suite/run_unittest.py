"""Runs unittest's tests as `python -m unittest` would, and reports each."""

from __future__ import annotations

import argparse
import sys
import traceback
import unittest
import warnings
from importlib import import_module
from os import path
from typing import Any, Iterator

from .progress import Progress


class Result(unittest.TestResult):
    def __init__(self, progress: Progress) -> None:
        super().__init__()
        self.progress = progress
        self.succeeded = False

    def startTest(self, test: Any) -> None:
        super().startTest(test)
        self.progress.in_body(True)

    def addSuccess(self, test: Any) -> None:
        self.succeeded = True

    def take(self) -> tuple[str, str]:
        """The status and message of the test that just ran."""
        failures = [text for _, text in self.errors + self.failures]
        skips = [text for _, text in self.skipped + self.expectedFailures]
        status = "passed" if self.succeeded else "skipped" if skips and not failures else "failed"
        self.errors, self.failures, self.skipped, self.expectedFailures = [], [], [], []
        self.succeeded = False
        return status, "" if status == "passed" else "\n".join(failures or skips)


def flatten(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def run(progress: Progress, options: list[str], files: list[str]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("-s", "--start-directory")
    parser.add_argument("-t", "--top-level-directory")
    parser.add_argument("-p", "--pattern")
    parser.add_argument("-k", action="append", default=[])
    given, rest = parser.parse_known_args(options)
    folders = [word for word in rest if not word.startswith("-") and "discover" in rest][1:]
    top = path.abspath(given.top_level_directory or given.start_directory or (folders[::2] or ["."])[-1])
    sys.path.insert(0, top)
    loader = unittest.TestLoader()
    loader.testNamePatterns = [word if "*" in word else f"*{word}*" for word in given.k] or None

    tests = []
    for file in files:
        progress.loading(file)
        if not file.startswith(top + "/"):
            sys.path.append(path.dirname(file))
        name = path.relpath(file, top if file.startswith(top + "/") else path.dirname(file))[:-3].replace(
            "/", "."
        )
        try:
            for test in flatten(loader.loadTestsFromModule(import_module(name))):
                test_id = progress.id_of(file, test.id().removeprefix(name + ".").replace(".", "::"))
                tests += [(test_id, test)] if progress.is_wanted(test_id) else []
        except BaseException:
            progress.tell(event="error", text=f"{file} did not load:\n{traceback.format_exc()}")
    progress.collected([test_id for test_id, _ in tests])
    result = Result(progress)

    class Suite(unittest.TestSuite):
        """A test begins before its class and module are set up, so that a hang there is put down to it."""

        _cleanup = False

        def __iter__(self) -> Iterator[Any]:
            for test_id, test in tests:
                progress.begin(test_id)
                yield test
                progress.end(test_id, *result.take())

    if not sys.warnoptions:
        warnings.simplefilter("default")
    Suite().run(result)
