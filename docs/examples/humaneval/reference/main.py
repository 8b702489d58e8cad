import json
import runpy
import sys
from ast import literal_eval

for request in map(json.loads, sys.stdin):
    question = request["input"]
    function = runpy.run_path(f"solutions/{question['problem']}.py")[question["function"]]
    results = [repr(function(*literal_eval(call))) for call in question["calls"]]
    print(json.dumps({"id": request["id"], "output": results}), flush=True)
