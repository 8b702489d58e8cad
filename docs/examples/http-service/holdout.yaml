benchmark:
  tests: tests.jsonl
  reference: reference
  interface: runner
  runner:
    files: [harness.mjs]
    test: [node, harness.mjs]
    port: 8080
