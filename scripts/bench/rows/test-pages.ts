/** The dashboard's pages about tests and their results, on a large benchmark. */
import { readFileSync } from "node:fs";
import { progress, table } from "../../../clients/cli/output.js";
import { percentile, type Row, timed, underMs } from "../row.js";
import { CAPITALS, startValidator, zipOf } from "../validator.js";

const TESTS = 100_000;
/** As many as a test's page lists. */
const SUBMISSIONS = 25;
const CALLS = 3;

const PAGES = [
  "submissions/s001",
  "submissions/s002/files",
  "submissions/s002/compare?with=s001",
  "tests",
  "tests?q=nowhere",
  "tests?topic=topic+7&outcome=failed",
  "tests?q=99999&outcome=failed",
  "tests/base?test=77777&submission=s001",
  "layers/base?cursor=90000",
  "disputes",
  "probe",
];

export const testPagesRow: Row = {
  name: "test-pages",
  work: "the slowest dashboard page about tests or results, with 100,000 tests",
  target: underMs(200),
  async prepare(lab) {
    const { url, owner_token, client } = await startValidator(lab, TESTS, {
      benchmark: { interface: "jsonl" },
      server: { calls_per_minute: 100_000 },
    });
    for (let made = 0; made < SUBMISSIONS; made++) {
      // Each fails a different tenth of the tests.
      const program = CAPITALS.jsonl.replace(".upper()", `.upper().rstrip("${made % 10}")`);
      const zip = await zipOf(lab, "python3 main.py", { "main.py": program });
      const { submission_id, upload_url } = await client.reserve();
      await fetch(String(upload_url), { method: "PUT", body: readFileSync(zip) });
      await client.wait(submission_id);
    }
    const timeOf = (page: string): Promise<number> =>
      timed(async () => {
        const response = await fetch(`${url}/ui/${page}`, {
          headers: { authorization: `Bearer ${owner_token}` },
        });
        if (!response.ok) throw new Error(`${page} answered ${response.status}`);
        await response.arrayBuffer();
      });

    const figures = [];
    for (const page of PAGES) {
      const times = [];
      for (let call = 0; call < CALLS; call++) times.push(await timeOf(page));
      figures.push({ page, ms: Math.round(percentile(times, 0.5)) });
    }
    progress(table(figures));
    const [slowest] = figures.toSorted((a, b) => b.ms - a.ms);
    return { ours: () => timeOf(slowest?.page ?? "") };
  },
};
