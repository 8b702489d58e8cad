import t from "tap";
import { jsonLines } from "../support/files.js";
import { running, startServer } from "../support/server.js";
import { connectAgent } from "./agent.js";

const MARKER = "zq7marker";
const tests = [1, 2, 3, 4, 5, 6].map((n) => ({
  id: `${MARKER}-id-${n}`,
  input: `${MARKER} input ${n}`,
  expected: `${MARKER} answer ${n}`,
  topic: "riddles",
}));

const TELLTALES = {
  "prints its input everywhere": "tee /dev/stderr",
  "crashes, quoting its input": "cat >&2; exit 3",
  "runs its input as a command": 'exec "$(cat)"',
  "floods its output with its input": 'yes "$(cat)"',
  "answers with its input as the id": `sed 's/.*input":\\("[^"]*"\\).*/{"id":\\1,"output":\\1}/'`,
};

/** Says all that it was handed, and dies on any answer that is not the expected one. */
const LOUD_GRADER = `
import json, sys
for line in sys.stdin:
    print(line, file=sys.stderr)
    test = json.loads(line)
    assert test["output"].strip() == test["expected"], line
    print(json.dumps({"id": test["id"], "metrics": {"correct": 1}}), flush=True)
`;

const BENCHMARKS = {
  stdio: {},
  jsonl: { interface: "jsonl" },
  "a command grader": { grader: { command: ["python3", "grade.py"], files: ["grade.py"] } },
};

for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
  t.test(`with ${name}, no hidden input, answer or id reaches a worker or the log`, async (t) => {
    const server = await startServer(t, {
      tests,
      sheet: {
        benchmark: { ...benchmark, examples: "examples.jsonl" },
        limits: { output_mb: 0.01, test_seconds: 2 },
      },
      files: {
        "examples.jsonl": jsonLines([{ input: "public", expected: "public" }]),
        "grade.py": LOUD_GRADER,
      },
    });
    const added = {
      id: `${MARKER}-new`,
      input: `${MARKER} more`,
      expected: MARKER,
      derived_from: [`base:${tests[0].id}`],
    };
    const layer = { problem: "Too easy.", method: "Reworded.", tests: [{ ...added, variation: "Shorter." }] };
    t.has(await server.owner.post("/v1/admin/layers", layer), { status: 201 });
    t.has(await server.owner.post("/v1/admin/layers", layer), { status: 422 });
    const retirement = { reason: "Unclear.", tests: [tests[5].id] };
    t.has(await server.owner.post("/v1/admin/layers/base/retire", retirement), { status: 200 });

    const agent = await connectAgent(server);
    for (const [habit, run] of Object.entries(TELLTALES)) {
      t.match(
        await agent.submit(running(run)),
        { status: /^(tested|unusable)$/ },
        `one that ${habit} is counted`,
      );
    }
    t.has(await agent.submit(running("tee /dev/stderr"), { dry_run: true }), { status: "checked" });
    for (const tool of ["task", "requirements", "query"]) await agent.call(tool);
    const routes = [
      "/v1/task",
      "/v1/requirements",
      "/v1/submissions",
      "/v1/submissions/s001",
      "/v1/admin/submissions/s001",
    ];
    for (const route of [...routes, "/v1/admin/layers", "/health", "/metrics", "/openapi.json", "/ui"]) {
      const { headers, body } = await server.worker.get(route);
      agent.heard.push([...headers], body);
    }

    t.match(
      JSON.stringify(await server.owner.get("/v1/admin/submissions/s001")),
      MARKER,
      "the owner sees it",
    );
    t.notMatch(JSON.stringify(agent.heard), MARKER, "the worker does not");
    t.match(server.logLines.join(""), "submission.published");
    t.notMatch(server.logLines.join(""), MARKER, "nor does the log");
  });
}
