benchmark:
  tests: tests.jsonl
  reference: reference
  grader: { command: [python3, judge.py], files: [judge.py] }
limits:
  test_seconds: 60
# The provider sees every question, and through the judge every answer.
services:
  model:
    url: https://api.anthropic.com
    key_env: MODEL_API_KEY
    key_header: x-api-key
    paths: [/v1/messages]
    models: [claude-haiku-4-5]
    calls_per_test: 3
    url_env: ANTHROPIC_BASE_URL
