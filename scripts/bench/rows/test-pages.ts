/** The dashboard's pages, on a large benchmark. */
import { readFileSync } from "node:fs";
import { slowestPage, TASK_PAGES } from "../pages.js";
import { type Row, underMs } from "../row.js";
import { CAPITALS, startValidator, zipOf } from "../validator.js";

const TESTS = 100_000;
/** As many as a test's page lists. */
const SUBMISSIONS = 25;

const PAGES = [
  "/ui/tests?q=99999&outcome=failed",
  "/ui/tests?q=sample&outcome=crash",
  "/ui/tests?sort=Test&order=descending",
  "/ui/tests?sort=Topic&outcome=failed",
  "/ui/tests/base?test=77777&submission=s001",
  "/ui/layers/base?cursor=90000",
  ...TASK_PAGES,
];

export const testPagesRow: Row = {
  name: "test-pages",
  work: "the slowest dashboard page, with 100,000 tests",
  target: underMs(200),
  async prepare(lab) {
    const validator = await startValidator(lab, TESTS, {
      benchmark: { interface: "jsonl" },
      server: { calls_per_minute: 100_000 },
    });
    for (let made = 0; made < SUBMISSIONS; made++) {
      // Each fails a different tenth of the tests.
      const program = CAPITALS.jsonl.replace(".upper()", `.upper().rstrip("${made % 10}")`);
      const zip = await zipOf(lab, "python3 main.py", { "main.py": program });
      const { submission_id, upload_url } = await validator.client.reserve();
      await fetch(String(upload_url), { method: "PUT", body: readFileSync(zip) });
      await validator.client.wait(submission_id);
    }
    return { ours: () => slowestPage(validator, PAGES) };
  },
};
