"""The suite's side: runs the tests, beside the code or apart from it."""

from __future__ import annotations

import os
import socket
import sys
import traceback
from importlib import import_module
from typing import Any

from ..link.roots import restore_roots
from .progress import Progress


def isolate(settings: dict[str, Any], listener: socket.socket) -> Any:
    from . import audit, modules
    from .guard import Guard
    from .recording import Recorder

    guard = Guard(listener, Recorder(settings["recordings"], settings["files"]))
    modules.editable.update(settings["editable"])
    sys.meta_path.append(modules.NewModules())
    audit.watch(guard, os.environ["TMPDIR"])
    return guard


def main(settings: dict[str, Any]) -> None:
    progress = Progress(settings)
    listener = socket.socket(socket.AF_UNIX)
    if "socket" in settings:
        listener.bind(settings["socket"])
        listener.listen()
    import_module("unittest")
    runner = import_module(f"holdout_bridge.suite.run_{settings['framework']}")
    if "socket" in settings:
        progress.guard = isolate(settings, listener)
    restore_roots(settings)
    sys.argv[:] = [settings["framework"]]
    try:
        runner.run(progress, settings["options"], settings["files"])
    except BaseException:
        traceback.print_exc()
    sys.stdout.flush()
    sys.stderr.flush()
    # A thread that a test left running would keep the process alive.
    os._exit(0)
