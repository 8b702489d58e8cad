name: durations
budget: 10
benchmark:
  tests: hidden.csv
  examples: examples.csv
  grader: number
