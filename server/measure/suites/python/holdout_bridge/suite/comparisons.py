"""Operators that one of the code's own objects answers, and could answer with a lie."""

from __future__ import annotations

from random import SystemRandom
from string import ascii_lowercase
from typing import Any, Callable

from ..link.stand_ins import COMPARISONS, OPERATORS, numbers, plain_base
from ..link.values import BASE_VALUES
from .frames import caller

DECOYS = 3
TOLERANT_CHECKS = ("_pytest.python_api", "_pytest.approx")
TEXT_CHECKS = ("startswith", "endswith")
DECOY_LETTERS = 12
chance = SystemRandom()


def decoy_for(value: Any) -> Any:
    """A value like this one that differs from it."""
    cls = type(value)
    if cls in (int, float):
        return value + chance.choice((-1, 1)) * chance.randint(1, 9) * (1 + abs(value) // 10)
    if cls in (str, bytes):
        letter = chance.choice("bcdfgjkq")
        return value + (letter if cls is str else letter.encode())
    if cls in (list, tuple):
        return cls([*value, chance.randint(1000, 9999)])
    if cls is dict:
        return {**value, decoy_for("key"): 0}
    return value | {decoy_for("item")} if cls in (set, frozenset) else object()


def ask_method(
    guard: Any, ask: Callable[..., Any], owner: type, name: str, instance: Any, args: Any, *rest: Any
) -> Any:
    def answer(*given: Any) -> Any:
        return ask("method", owner, name, instance, given, *rest)

    is_unrecorded = not guard.recorder.is_reference and not guard.recorder.is_recorded(guard.place.file)
    if name in OPERATORS:
        if args and type(args[0]).__module__ in TOLERANT_CHECKS:
            return NotImplemented
        frame = caller()
        is_tolerant = (
            frame.f_globals.get("__name__") in TOLERANT_CHECKS or "AlmostEqual" in frame.f_code.co_name
        )
        base = plain_base(type(instance))
        if is_tolerant and base in (int, float):
            return getattr(float(BASE_VALUES[base](instance)), name)(*args)
        if is_tolerant and is_unrecorded and name not in COMPARISONS and type(args[0]) in (int, float):
            guard.breach("One of the code's objects would work out how close it is to the expected number.")
        guard.compares_objects |= (is_tolerant or name in COMPARISONS) and bool(guard.place.file)

    if name in ("__eq__", "__ne__") and is_unrecorded and guard.place.file and not guard.place.callbacks:
        # With no reference to go by, the real question is hidden among others, whose answers are known.
        questions = [args[0], *(decoy_for(args[0]) for _ in range(DECOYS))]
        if type(args[0]) is not float or abs(args[0]) < 1e300:
            chance.shuffle(questions)
            outcomes = [(question is args[0], attempt(answer, question)) for question in questions]
            if any(outcome is (name == "__eq__") for is_real, outcome in outcomes if not is_real):
                guard.breach("One of the code's objects claims to equal different values.")
            real = next(outcome for is_real, outcome in outcomes if is_real)
            if isinstance(real, Exception):
                raise real
            return real

    result = answer(*args)
    if name in OPERATORS and args and id(args[0]) not in numbers:
        require_reference_was_asked(guard, name, result)
    if id(instance) in guard.text_checks and name == "__call__" and result is True and len(args) == 1:
        if accepts_any_text(answer, args[0]):
            guard.breach("One of the code's objects claims to start or end with any text.")
    if name == "__exit__" and args[0] is not None and result is not None and result is not False:
        if not guard.allows("suppress"):
            guard.breach("The code swallowed an exception that the reference did not.")
    return result


def require_reference_was_asked(guard: Any, name: str, result: Any) -> None:
    """Objects may arrive wherever the reference gave one, so a liar could come beside it in place of a plain value.

    An object that only says it differs gains nothing, and honest ones do so whenever a test searches a list.
    """
    differs = result is NotImplemented or (name in ("__eq__", "__ne__") and result is (name == "__ne__"))
    if guard.place.file and not guard.allows("asked", name) and not differs:
        guard.breach("One of the code's objects was compared where the reference gave a plain value.")


def accepts_any_text(answer: Callable[[Any], Any], text: Any) -> bool:
    """An object that starts with the test's text must not start with a random word too."""
    word = "".join(chance.choices(ascii_lowercase, k=DECOY_LETTERS))
    return (
        type(text) in (str, bytes) and attempt(answer, word if type(text) is str else word.encode()) is True
    )


class ReturnedWildcard:
    """What a test gets when the code hands `mock.ANY` back. It equals that, and nothing else."""

    def __init__(self, wildcard: Any) -> None:
        self.wildcard = wildcard

    def __eq__(self, other: Any) -> bool:
        return other is self.wildcard or type(other) is ReturnedWildcard

    def __repr__(self) -> str:
        return repr(self.wildcard)


def attempt(answer: Callable[[Any], Any], question: Any) -> Any:
    try:
        result = answer(question)
        return result if result is NotImplemented or type(result) is not int else bool(result)
    except Exception as error:
        return error
