"""Compares results as Python values. They are read as literals, so no code of a deliverable runs here."""
import json
import math
import sys
from ast import literal_eval


def same(given, expected):
    if isinstance(expected, float):
        return math.isclose(given, expected, abs_tol=1e-6)
    return given == expected


def is_correct(output, expected):
    try:
        return all(same(literal_eval(a), literal_eval(b)) for a, b in zip(output, expected, strict=True))
    except (ValueError, TypeError, SyntaxError):
        return False


for test in map(json.loads, sys.stdin):
    correct = is_correct(test["output"], test["expected"])
    print(json.dumps({"id": test["id"], "metrics": {"correct": int(correct)}}), flush=True)
