name: commonmark
benchmark:
  tests: tests.jsonl
  fields: { id: number, input: markdown, expected: html, topic: section }
  source: The examples of the CommonMark spec, by John MacFarlane (CC BY-SA 4.0)
  revision: "0.31.2"
  interface: jsonl
  grader: exact
