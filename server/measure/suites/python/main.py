"""Starts either side: `main.py suite` or `main.py code`, with its settings as JSON on standard input."""

import importlib
import json
import sys

importlib.import_module(f"holdout_bridge.{sys.argv[1]}.main").main(json.load(sys.stdin))
