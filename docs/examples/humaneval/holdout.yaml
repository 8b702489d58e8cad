# First: python3 convert.py path/to/HumanEval.jsonl.gz
benchmark:
  tests: tests.jsonl
  source: github.com/openai/human-eval (MIT licence)
  interface: jsonl
  grader: { command: [python3, grade.py], files: [grade.py] }
  reference: reference
