"""Pickles with some parts left out. Only the code's side ever unpickles."""

from __future__ import annotations

import pickle
from io import BytesIO
from typing import Any, Callable


def pickle_around(value: Any, is_part: Callable[[Any], object], parts: list[Any], protocol: int = 4) -> bytes:
    """Adds each part to `parts`, and pickles its position there."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> str | None:
            if not is_part(part):
                return None
            parts.append(part)
            return str(len(parts) - 1)

    data = BytesIO()
    Pickler(data, protocol).dump(value)
    return data.getvalue()


def unpickle(data: bytes, part_at: Callable[[int], Any]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, position: str) -> Any:
            return part_at(int(position))

    return Unpickler(BytesIO(data)).load()
