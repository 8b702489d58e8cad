benchmark:
  tests: reference
  reference: reference
  interface: runner
  runner:
    files: [test_intervals.py]
    test:
      - sh
      - -c
      # Without the last flag, one file that cannot import what it tests would fail all the others.
      - PYTHONPATH=$HOLDOUT_DELIVERABLE python3 -m pytest -q -p no:cacheprovider --junitxml=$HOLDOUT_RESULTS
        --continue-on-collection-errors
    # The suite imports the code, which could therefore read the suite or forge its results.
    # With workers that you do not trust, add `review: { loop: submission-review }`.
    shared: true
