import t from "tap";
import { startModel } from "../support/model.js";
import { startServer } from "../support/server.js";
import {
  ALPHABET,
  bash,
  building,
  makeWorker,
  ONE_IDEATOR,
  READY,
  researchRoles,
} from "../support/worker.js";

t.setTimeout(300_000);

const installing = (line) => `printf -- '---\\ninstall: ${line}\\nrun: cat\\n---\\n' > USAGE.md`;

await t.test(
  "a sealed worker reads its faults on its own machine, and goes on with no dry runs left",
  async (t) => {
    const server = await startServer(t, {
      tests: ALPHABET,
      sheet: { review: { show_output: "never" }, limits: { dry_runs_per_submission: 1 } },
    });
    const builds = [
      installing("echo first mistake; exit 1"),
      installing("absent_compiler"), // may be this machine's fault, so it takes the only dry run
      installing("echo second mistake; exit 1"),
      building("tr a-z A-Z"),
    ];
    const faults = [];
    const implementer = ({ input, turn }) => {
      if (turn > 0) return READY;
      if (input.fault) faults.push(input.fault);
      return bash(builds[faults.length]);
    };
    const model = await startModel(t, { ...researchRoles(), implementer });
    const worker = await makeWorker(t, server, model, {
      sheet: { params: { ...ONE_IDEATOR, max_repairs: 3 } },
    });

    const run = await worker.run("--rounds", "1");
    t.has(run.json(), { rounds: [{ result: "kept" }], best: { base_passed: 6 } }, { stderr: run.stderr });
    t.equal(faults.length, 3);
    t.match(faults[0], /^It did not install and run on this machine.*first mistake/s);
    t.match(
      faults[1],
      /^The dry run did not .*A program was not found.*on this machine.*absent_compiler: not found/s,
    );
    t.match(faults[2], /^It did not install and run on this machine.*second mistake/s);

    const { submissions } = (await server.worker.get("/v1/submissions")).body;
    t.same(submissions.map(({ dry_run }) => dry_run).sort(), [false, true], "only two builds were uploaded");
    t.has((await server.worker.post("/v1/submissions", { dry_run: true })).body, { code: "dry_runs_spent" });
  },
);

await t.test("a validator that allows no dry runs still gets the build", async (t) => {
  const server = await startServer(t, { tests: ALPHABET, sheet: { limits: { dry_runs_per_hour: 0 } } });
  const model = await startModel(t, {
    ...researchRoles(),
    implementer: [bash(building("tr a-z A-Z")), READY],
  });
  const sheet = { params: ONE_IDEATOR, limits: { offline_minutes: 1 } };
  const run = await (await makeWorker(t, server, model, { sheet })).run("--rounds", "1");
  t.equal(run.exitCode, 0, "it does not wait for a dry run", { stderr: run.stderr });
  t.has(run.json(), { rounds: [{ result: "kept" }], best: { base_passed: 6 } });
});
