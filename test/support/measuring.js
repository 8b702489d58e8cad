import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createMeasurer } from "#server/measure/measurer.js";
import { createSandbox } from "#server/sandbox/sandbox.js";
import { sha256 } from "#server/support/digest.js";
import { Sheet } from "#server/task/sheet.js";
import { cleanEnv } from "./cli.js";
import { tempDir } from "./files.js";
import { zipOf } from "./zip.js";

/** Base tests from `[input, expected, topic]` rows of plain values. */
export const testsOf = (rows, layer = "base") =>
  rows.map(([input, expected, topic], position) => ({
    layer,
    position,
    id: `test-${position + 1}`,
    input: JSON.stringify(input),
    expected: JSON.stringify(expected),
    topic,
  }));

/** Tests "0", "1", ... that expect their input back. */
export const echoTests = (count) => testsOf(Array.from({ length: count }, (_, at) => [`${at}`, `${at}`]));

/** A `jsonl` deliverable. `body` is Python that sees the input as `x`, and may change it or `continue`. */
export const jsonlProgram = (body = "pass", { flush = true, before = "" } = {}) => ({
  run: "python3 -S main.py",
  "main.py": `import json, os, sys, time
${before}
for seen, line in enumerate(sys.stdin):
    request = json.loads(line)
    x = request["input"]
    ${body.replaceAll("\n", "\n    ")}
    print(json.dumps({"id": request["id"], "output": x}), flush=${flush ? "True" : "False"})
`,
});

export const failing = (results) =>
  Object.fromEntries(results.filter((r) => r.outcome !== "passed").map((r) => [r.position, r.outcome]));

export function startSandbox(t) {
  const sandbox = createSandbox({ env: cleanEnv(t) });
  t.teardown(() => sandbox.close());
  return sandbox;
}

/** A measurer under the given part of a sheet. Deliverables are `{ run, install?, ...files }`. */
export function startMeasurer(t, sandbox, { benchmark, graderFiles, remote, ...rest } = {}) {
  const stateDir = tempDir(t);
  const sheet = Sheet.parse({ benchmark: { tests: "tests.jsonl", ...benchmark }, ...rest });
  const project = { sheet, stateDir, graderDir: tempDir(t, graderFiles), reference: null };
  const measurer = createMeasurer({ sandbox, project, remote });
  t.teardown(() => measurer.close());

  function install({ run, install, adapter, ...files }) {
    const bytes = zipOf({ "USAGE.md": `---\n${frontMatter({ run, install })}---\n`, ...files });
    const zip = join(stateDir, `${sha256(bytes)}.zip`);
    writeFileSync(zip, bytes);
    return measurer.install({ zip, sha256: sha256(bytes), adapter });
  }

  async function measure(deliverable, tests) {
    const installed = await install(deliverable);
    if (!installed.ok) throw new Error(`${installed.reason}\n${installed.log}`);
    return measurer.measureFew(installed, tests).finally(installed.dispose);
  }

  return { measurer, project, install, measure };
}

const frontMatter = (commands) =>
  Object.entries(commands)
    .map(([key, command]) => (command ? `${key}: ${JSON.stringify(command)}\n` : ""))
    .join("");
