import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { stringify } from "smol-toml";
import t from "tap";
import { configFor, receiptOf } from "#server/loops/inspect/receipts/receipt.js";
import { brokenRules } from "#server/loops/inspect/receipts/rules.js";
import { jsonSchemaOf } from "#server/loops/inspect/receipts/schemas.js";
import { recordingOf } from "#server/loops/inspect/recording.js";
import { digestOf, sha256 } from "#server/support/digest.js";
import { packagePath } from "#server/support/package.js";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { loopFiles, startEngine } from "../support/loops.js";

const { engine } = startEngine(t, {
  files: loopFiles(
    "main",
    `return agent(await agent("MARKER", { agentType: "read" }), { agentType: "publish" });`,
  ),
  roles: { read: (input) => ({ input }), publish: { effects: true, run: (input) => input } },
});
await engine.run({ loop: "main", id: "r1", task: "The MARKER task." });
const cycle = receiptOf(recordingOf(engine.journal, "r1"));
const config = configFor(cycle);

await t.test("a run's receipt is valid, anchored in the journal, and shows none of it", async (t) => {
  t.same(brokenRules(config, cycle), []);
  t.equal(cycle.stages[0].evidence[0], `sha256:${sha256("The MARKER task.")}`);
  t.same(cycle.audit_receipts[1].evidence, [`sha256:${digestOf(engine.journal.steps("r1")[1])}`]);
  t.same(
    cycle.executions.map(({ action, mutates }) => [action, mutates]),
    [
      ["read", false],
      ["publish", true],
    ],
  );
  t.notMatch(JSON.stringify(cycle), "MARKER");
});

await t.test("a step is said to mutate unless it is known not to", async (t) => {
  const recording = recordingOf(engine.journal, "r1");
  const mutates = (step) =>
    receiptOf({ ...recording, steps: [{ ...recording.steps[0], attempts: 1, ...step }] }).executions[0]
      .mutates;
  const calling = (...names) => ({ performer: "claude", tool_calls: names.map((name) => ({ name })) });
  t.equal(mutates({ performer: "command" }), true);
  t.equal(mutates(calling()), false);
  t.equal(mutates(calling("Read", "mcp__holdout__read_file")), false);
  for (const tool of ["Bash", "Write", "mcp__holdout__wiki_record"])
    t.equal(mutates(calling("Read", tool)), true, tool);
  t.equal(mutates({ ...calling(), attempts: 2 }), true, "its first process may have left no record");
});

await t.test("the published schemas are current, and accept it", async (t) => {
  for (const [name, value] of Object.entries({ config, cycle })) {
    const published = JSON.parse(
      readFileSync(packagePath(`docs/schemas/receipt-${name}.schema.json`), "utf8"),
    );
    t.same(published, jsonSchemaOf(name));
    t.ok(new Ajv().validate(published, value));
  }
});

await t.test("each rule can be broken alone", async (t) => {
  const breaches = [
    ["stage_order", (_config, { stages }) => stages.reverse()],
    ["stage_order", ({ stages }) => stages.pop()],
    ["no_mutation_default", ({ policy }) => (policy.mutation_default = "allow")],
    ["no_mutation_default", (_config, cycle) => (cycle.mutation_default = "allow")],
    ["evidence_anchors", (_config, { tasks }) => (tasks[0].evidence = [" "])],
    ["execution_permission", ({ policy }) => policy.allow.pop()],
    ["execution_permission", (_config, { tasks }) => (tasks[0].promoted = false)],
    ["audit_before_confirm", (_config, { confirmation }) => (confirmation.audit_receipts = [])],
    ["audit_before_confirm", (_config, cycle) => cycle.audit_receipts.pop()],
  ];
  for (const [rule, breach] of breaches) {
    const files = structuredClone([config, cycle]);
    breach(...files);
    t.same(
      brokenRules(...files).map((broken) => broken.rule),
      [rule],
    );
  }
});

await t.test(
  "the command names every broken rule, and tells a wrong file from a wrong receipt",
  async (t) => {
    const cwd = tempDir(t, {
      "policy.toml": `\uFEFF${stringify({ ...config, policy: { mutation_default: "allow" } }).replaceAll("\n", "\r\n")}`,
      "cycle.json": `\uFEFF${JSON.stringify(cycle)}`,
    });
    const broken = await cli(t, ["receipt", "check", "policy.toml", "cycle.json"], { cwd });
    t.match(broken, { exitCode: 1, stdout: /^no_mutation_default: .*\nexecution_permission: .*"read"/ });
    t.match(await cli(t, ["receipt", "check", "cycle.json", "policy.toml"], { cwd }), {
      exitCode: 2,
      stderr: /TOML file comes first/,
    });
  },
);
