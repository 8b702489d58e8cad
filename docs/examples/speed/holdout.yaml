benchmark:
  tests: tests.csv
  grader: number
  tolerance: 0
  # A wrong answer never passes, however quick.
  pass: { metric: seconds, op: "<=", threshold: 1 }
limits:
  test_seconds: 2
