import { relative, resolve } from "node:path";
import { stringify } from "lossless-json";
import { z } from "zod";
import { isRetired } from "../../../benchmark-store/layer.js";
import { testName } from "../../../benchmark-store/snapshot.js";
import { type JsonText, valueText } from "../../../benchmark-store/test.js";
import { requireLayer } from "../../benchmark/benchmark.js";
import { nextCursor, pageFields, pageList } from "../../support/paging.js";
import { Refusal } from "../../support/refusal.js";
import { isCollection } from "../../task/collection.js";
import { operation } from "../context.js";

const text = z.string().trim().min(1).max(10_000);
const jsonOf = (value: unknown): JsonText => stringify(value) as string;
const anyJson = z.unknown().refine((value) => value !== undefined, "is required.");

/** Ids are text, as they are in a file of tests, where a number will do. */
const TestId = z.preprocess((id) => (id != null && /^\d+$/.test(jsonOf(id)) ? jsonOf(id) : id), text);

const Verification = z.object({ commit: z.string(), layers: z.int(), tests: z.int() });

const addLayer = operation({
  name: "add_layer",
  summary: "Add a layer: a file of your own fresh tests, or tests that vary existing ones.",
  access: "owner",
  command: "layers add",
  http: [{ method: "POST", url: "/v1/admin/layers", status: 201 }],
  exactNumbers: true,
  needs: ["benchmark", "project"],
  input: z.strictObject({
    tests_file: text
      .optional()
      .meta({ format: "path", "x-flag": "tests" })
      .describe(
        "Fresh tests with no parents: a file or folder on the server, in any format that `init` reads. In a repository task, test files.",
      ),
    problem: text.optional().describe("The weakness that the layer probes. Needed with `tests`."),
    method: text.optional().describe("How its tests were made. Needed with `tests`."),
    tests: z
      .array(
        z.strictObject({
          id: TestId.describe("Its name within the layer."),
          input: anyJson.describe("What the deliverable is given."),
          expected: z.unknown().optional().describe("With a reference, it is computed, or checked if given."),
          derived_from: z.array(text).describe("Its parents, such as base:7. The first gives its topic."),
          variation: text.describe("How it differs from them."),
        }),
      )
      .optional()
      .describe("New tests that vary existing ones."),
    idempotency_key: text.optional().describe("Sending a layer again with the same key adds nothing."),
  }),
  output: z.object({
    id: z.string(),
    tests: z.int(),
    commit: z.string(),
    warnings: z.array(z.string()).describe("What may make a test unpassable or pointless."),
    notes: z
      .array(z.string())
      .optional()
      .describe("What was passed over or mended in `tests_file`, if anything."),
  }),
  async run({ benchmark, project, caller }, { problem, method, tests, tests_file, idempotency_key }) {
    const request = { actor: caller.name, key: idempotency_key && `owner:${idempotency_key}` };
    if (tests_file && !tests) {
      const { readFreshTests } = await import("../../setup/fresh-tests.js");
      const { warnings, notes, ...fresh } = await readFreshTests(project, tests_file);
      const origin = { problem: problem ?? "More of the owner's tests", method: method ?? fresh.method };
      const added = await benchmark.addLayer({ ...request, ...origin, tests: fresh.tests });
      return {
        ...added,
        warnings: [...new Set([...warnings, ...added.warnings])],
        notes: notes.length > 0 ? notes : undefined,
      };
    }
    if (tests_file || !tests || !problem || !method) {
      throw new Refusal(
        "bad_input",
        "A layer needs either `tests_file`, or `tests` with `problem` and `method`.",
        "holdout admin layers add --tests more.jsonl",
      );
    }
    const varied = tests.map((test) => ({
      ...test,
      input: jsonOf(test.input),
      expected: stringify(test.expected),
    }));
    return benchmark.addLayer({ ...request, problem, method, tests: varied });
  },
});

const listLayers = operation({
  name: "list_layers",
  summary: "List the benchmark's layers, oldest first.",
  access: "owner",
  command: "layers list",
  columns: ["id", "tests", "active", "labelled_by", "problem"],
  http: [{ method: "GET", url: "/v1/admin/layers" }],
  needs: ["benchmark"],
  input: z.strictObject(pageFields),
  output: z.object({
    layers: z.array(
      z.object({
        id: z.string(),
        commit: z.string(),
        created_at: z.string(),
        problem: z.string(),
        method: z.string(),
        labelled_by: z.string(),
        submission_id: z.string().optional(),
        tests: z.int(),
        active: z.int().describe("The tests that count: neither retired, nor derived and disputed."),
        retired: z.boolean(),
        retirements: z.array(
          z.object({ reason: z.string(), created_at: z.string(), tests: z.array(z.string()).optional() }),
        ),
      }),
    ),
    next_cursor: nextCursor,
  }),
  async run({ benchmark }, request) {
    const { items, next_cursor } = pageList((await benchmark.snapshot()).layers, request);
    return { layers: items.map((layer) => ({ ...layer, retired: isRetired(layer) })), next_cursor };
  },
});

const listTests = operation({
  name: "list_tests",
  summary: "Read the tests of a layer, retired ones too.",
  access: "owner",
  command: "layers tests <id>",
  columns: ["name", "topic", "retired", "input", "expected"],
  http: [{ method: "GET", url: "/v1/admin/layers/:id/tests" }],
  needs: ["benchmark"],
  input: z.strictObject({ id: z.string().describe("The layer."), ...pageFields }),
  output: z.object({
    tests: z.array(
      z.object({
        name: z.string().describe("As `derived_from` names it."),
        input: z.string().describe("Text as it is, and any other value as its JSON."),
        expected: z.string().optional(),
        topic: z.string().optional(),
        retired: z.boolean(),
        disputed: z.boolean().describe("Whether it has an open dispute."),
        derived_from: z.array(z.string()).optional(),
        variation: z.string().optional(),
      }),
    ),
    next_cursor: nextCursor,
  }),
  async run({ benchmark }, { id, cursor = 0, limit }) {
    const snapshot = await benchmark.snapshot();
    const layer = requireLayer(snapshot, id);
    const end = cursor + limit;
    const tests = (await snapshot.slice(layer, cursor, end)).map((test) => ({
      ...test,
      name: testName(test),
      input: valueText(test.input),
      expected: test.expected && valueText(test.expected),
      retired: isRetired(layer, test.id),
      disputed: benchmark.disputes.statusOfTest(test) === "open",
    }));
    return { tests, next_cursor: end < layer.tests ? end : null };
  },
});

const retireLayer = operation({
  name: "retire_layer",
  summary: "Retire a layer, or some of its tests. They stay in the history, and stop counting.",
  access: "owner",
  command: "layers retire <id>",
  http: [{ method: "POST", url: "/v1/admin/layers/:id/retire" }],
  needs: ["benchmark"],
  input: z.strictObject({
    id: z.string().describe("The layer."),
    reason: text.describe("Why, for the record."),
    tests: z.array(TestId).min(1).optional().describe("Only these ids. The base layer needs them."),
  }),
  output: z.object({ retired: z.int().describe("How many tests stopped counting."), commit: z.string() }),
  run: ({ benchmark }, { id, reason, tests }) => benchmark.retire({ layer: id, reason, tests }),
});

const verify = operation({
  name: "verify",
  summary: "Check the benchmark's whole history and the frozen files. If all is well, a block is lifted.",
  access: "owner",
  command: "verify",
  http: [{ method: "POST", url: "/v1/admin/verify" }],
  needs: ["benchmark"],
  input: z.strictObject({}),
  output: Verification,
  run: ({ benchmark }) => benchmark.verify(),
});

const unblock = operation({
  name: "unblock",
  summary: "Put the benchmark back as it was recorded, verify it, and serve again.",
  description:
    "It never accepts a change. A foreign commit is dropped from the branch and named in the audit log.",
  access: "owner",
  command: "unblock",
  http: [{ method: "POST", url: "/v1/admin/unblock" }],
  needs: ["benchmark", "project", "home"],
  input: z.strictObject({
    reason: text.describe("What happened, for the record."),
    backup: z
      .string()
      .optional()
      .describe("A backup on the server, to take damaged parts from. Relative to the project or collection."),
  }),
  output: Verification,
  async run({ benchmark, project, home }, { reason, backup }) {
    if (!backup) return benchmark.unblock({ reason });
    const { withUnpacked } = await import("../../setup/restore.js");
    return withUnpacked(resolve(home.dir, backup), project.stateDir, (unpacked) => {
      const spare = isCollection(unpacked) ? resolve(unpacked, relative(home.dir, project.dir)) : unpacked;
      return benchmark.unblock({ reason, spare });
    });
  },
});

export const benchmarkOperations = [addLayer, listLayers, listTests, retireLayer, verify, unblock];
