"""Turns OpenAI's HumanEval into calls and results, so that no assertion runs beside a solution.

Each problem's own check is run once on its canonical solution, and every call that it makes is
recorded. Writes tests.jsonl, task.md and reference/solutions/ here.

The canonical result becomes the only right one. That is stricter than the original in HumanEval/32,
whose check accepts any root of the polynomial.
"""
import gzip
import json
import random
import sys
from pathlib import Path

HERE = Path(__file__).parent

TASK = """# Complete these Python functions

An input is `{"problem": N, "function": NAME, "calls": [...]}`. Each call is a tuple of arguments, written
as a Python literal. The output is the list of what the function returns, each written with `repr`.
"""


def record_calls(problem):
    scope = {}
    exec(problem["prompt"] + problem["canonical_solution"] + problem["test"], scope)
    calls, results = [], []

    def candidate(*args):
        calls.append(repr(args))
        result = scope[problem["entry_point"]](*args)
        results.append(repr(result))
        return result

    random.seed(0)
    scope["check"](candidate)
    return calls, results


solutions = HERE / "reference" / "solutions"
solutions.mkdir(exist_ok=True)
with gzip.open(sys.argv[1]) as source, open(HERE / "tests.jsonl", "w") as tests, open(HERE / "task.md", "w") as task:
    task.write(TASK)
    for number, problem in enumerate(map(json.loads, source)):
        calls, results = record_calls(problem)
        question = {"problem": number, "function": problem["entry_point"], "calls": calls}
        print(json.dumps({"id": problem["task_id"], "input": question, "expected": results}), file=tests)
        task.write(f"\n## Problem {number}\n\n```python\n{problem['prompt'].strip()}\n```\n")
        (solutions / f"{number}.py").write_text(problem["prompt"] + problem["canonical_solution"])
