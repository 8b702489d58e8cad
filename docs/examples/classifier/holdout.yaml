# First: python3 make-data.py && /usr/bin/python3 -m venv env && env/bin/pip install numpy
assets: [train.csv]
benchmark:
  tests: hidden.csv
  fields: { input: [width, height], expected: species, topic: species }
  interface: jsonl # the model is loaded once for many tests
limits:
  startup_seconds: 60 # for loading it
  test_seconds: 1
runtime:
  description: python3 has numpy.
  mounts: [env]
  path: [env/bin]
