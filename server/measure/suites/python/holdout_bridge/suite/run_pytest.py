"""Runs pytest, with a plugin that reports each test."""

from __future__ import annotations

import sys
from typing import Any, Iterator

import pytest

from .progress import Progress


def path_of(node: Any) -> str:
    return str(node.path if hasattr(node, "path") else node.fspath)


class Plugin:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.ids: dict[int, str] = {}
        self.reports: list[Any] = []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        # Every test must run, and in this process.
        vars(config.option).update(maxfail=0, continue_on_collection_errors=True, numprocesses=0, dist="no")
        # A full traceback for each failure would take longer than the tests.
        config.option.tbstyle = "short"
        yield

    def pytest_collectstart(self, collector: Any) -> None:
        if isinstance(collector, pytest.File):
            self.progress.loading(path_of(collector))

    def pytest_itemcollected(self, item: Any) -> None:
        file = item.getparent(pytest.File) or item
        self.ids[id(item)] = self.progress.id_of(path_of(file), item.nodeid.partition("::")[2])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self.progress.is_wanted(self.ids[id(item)])]
        self.progress.collected([self.ids[id(item)] for item in items])

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.progress.tell(event="error", text=f"{report.nodeid} did not load:\n{report.longreprtext}")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self.reports = []
        self.progress.begin(self.ids[id(item)])
        outcome: Any = yield
        if outcome.excinfo:
            return
        worst = next((r for r in self.reports if r.failed), None) or next(
            (r for r in self.reports if r.skipped), None
        )
        has_run = any(report.when == "call" for report in self.reports)
        status = worst.outcome if worst else "passed" if has_run else "failed"
        self.progress.end(self.ids[id(item)], status, worst.longreprtext if worst else "")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        self.progress.in_body(True)
        yield
        self.progress.in_body(False)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)


def hide_own_frames() -> None:
    """They tell the reader of a failure nothing, and pytest would parse each one's file for every failure."""
    for name, module in list(sys.modules.items()):
        if name.startswith("holdout_bridge."):
            vars(module)["__tracebackhide__"] = True


def run(progress: Progress, options: list[str], files: list[str]) -> None:
    if progress.guard:
        # pytest names a test's temporary folder after the test.
        vars(sys.modules["_pytest.tmpdir"])["_mk_tmp"] = lambda _, factory: factory.mktemp(
            "tmp", numbered=True
        )
    hide_own_frames()
    pytest.main([*options, *files], plugins=[Plugin(progress)])
