import { readFileSync } from "node:fs";
import t from "tap";
import { needsPublicData, publicData } from "../support/files.js";
import { running, startServer } from "../support/server.js";
import { connectAgent } from "./agent.js";

/** What the data set's authors report for the answers that they recorded. */
const RIGHT_ANSWERS = {
  "6b_finetuning": 286,
  "6b_verification": 515,
  "175b_finetuning": 458,
  "175b_verification": 742,
};

const GRADER = `
import json, sys

def after(mark, text):
    return text.rpartition(mark)[2].strip().replace(",", "") if mark in text else None

for line in sys.stdin:
    test = json.loads(line)
    correct = after("\\nA: ", test["output"]) == after("#### ", test["expected"])
    print(json.dumps({"id": test["id"], "metrics": {"correct": int(correct)}}), flush=True)
`;

const REPLAY = `
import json, sys

recorded = json.load(open("recorded.json"))
for line in sys.stdin:
    test = json.loads(line)
    print(json.dumps({"id": test["id"], "output": recorded[test["input"]]}))
`;

t.test("GSM8K's recorded model answers score what its authors report", needsPublicData, async (t) => {
  const benchmark = {
    tests: publicData("gsm8k/test.jsonl"),
    fields: { input: "question", expected: "answer" },
    interface: "jsonl",
    grader: { command: ["python3", "grade.py"], files: ["grade.py"] },
  };
  const agent = await connectAgent(
    await startServer(t, { sheet: { benchmark }, files: { "grade.py": GRADER } }),
  );
  const lines = readFileSync(publicData("gsm8k/example_model_solutions.jsonl"), "utf8").trimEnd().split("\n");
  const rows = lines.map((line) => JSON.parse(line));

  for (const [model, passed] of Object.entries(RIGHT_ANSWERS)) {
    const recorded = JSON.stringify(
      Object.fromEntries(rows.map((row) => [row.question, row[model].solution])),
    );
    const result = await agent.submit(
      running("python3 replay.py", { "replay.py": REPLAY, "recorded.json": recorded }),
    );
    t.has(result, { status: "tested", tests: { total: 1319, passed } }, model);
  }
});
