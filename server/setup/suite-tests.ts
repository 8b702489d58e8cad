/** The tests of an existing suite, as its harness reports them when it is run on the reference. */
import type { Test } from "../../benchmark-store/test.js";
import { requireInstalled } from "../measure/fault.js";
import { type Harness } from "../measure/harness/harness.js";
import { Refusal } from "../support/refusal.js";
import type { Layout } from "../task/layout.js";
import { completeSheet, type SheetFile } from "../task/sheet.js";
import { withOwnMeasurer } from "./own-measurer.js";

/** The harness and the reference must be frozen already. A test that the reference skips is left out. */
export async function* suiteTests(
  layout: Layout,
  sheet: SheetFile,
  env: NodeJS.ProcessEnv,
): AsyncGenerator<Test[]> {
  const project = { ...layout, sheet: completeSheet(sheet, ""), reference: null, hiddenPaths: [layout.dir] };
  const entries = await withOwnMeasurer(project, { env, hint: HINT }, async (measurer) => {
    const installed = await measurer.install({ zip: layout.referenceZip, sha256: "" });
    return (measurer.harness as Harness).listTests(
      requireInstalled(installed, "The reference cannot be used:", HINT),
    );
  });
  const skipped = new Set(entries.filter(({ status }) => status === "skipped").map(({ id }) => id));
  const tests = new Map(entries.filter(({ id }) => !skipped.has(id)).map((entry) => [entry.id, entry]));
  if (tests.size === 0) throw new Refusal("invalid", "The reference skips every test.", HINT);
  yield [...tests.values()].map(({ id, topic }) => ({ id, topic, input: "null" }));
}

const HINT = "Correct the harness or the reference, then run `holdout init` again.";
