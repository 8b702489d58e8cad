benchmark:
  tests: reference # the list of tests is taken from the suite's report on it
  reference: reference
  interface: runner
  runner:
    files: [test_slug.py]
    healthcheck: [python3, -c, import pytest]
    test: [sh, -c, python3 -m pytest -q -p no:cacheprovider --junitxml=$HOLDOUT_RESULTS]
