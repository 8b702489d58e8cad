from __future__ import annotations

import os
import sys
from typing import Any


def restore_roots(settings: dict[str, Any]) -> None:
    """Puts the repository on the import path, as `python -m` would. Until now it could shadow nothing of ours."""
    roots = settings["roots"]
    sys.path[:1] = [os.getcwd(), *roots]
    if roots:
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*roots, os.environ.get("PYTHONPATH")]))
    # The repository may be a package that the runner itself has imported, such as `packaging`.
    present = {
        entry.removesuffix(".py")
        for root in sys.path[: len(roots) + 1]
        if os.path.isdir(root)
        for entry in os.listdir(root)
    }
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in present and "-packages/" in str(getattr(module, "__file__", "")):
            del sys.modules[name]
