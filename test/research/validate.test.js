import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { openResearch } from "#clients/research/research.js";
import { validate } from "#clients/research/validate.js";
import { sha256 } from "#server/support/digest.js";
import { cli } from "../support/cli.js";
import { writeFiles } from "../support/files.js";
import { bareRemote, commitFiles, git, gitRepo } from "../support/git.js";
import { runUpTo } from "./support.js";

const problemsIn = async ({ checkout }) =>
  (await validate(checkout)).runs.flatMap(({ problems }) => problems).join("\n");

await t.test("a completed run cannot be changed unnoticed", async (t) => {
  const dir = gitRepo(t);
  const { research, run } = await runUpTo(dir, "COMPLETED");
  const read = (path) => readFileSync(join(dir, run, path), "utf8");
  const manifest = read("00_MANIFEST.yaml");
  const good = git(dir, "rev-parse", "HEAD");
  async function afterCommitting(files) {
    commitFiles(join(dir, run), files);
    const problems = await problemsIn(research);
    git(dir, "reset", "-q", "--hard", good);
    return problems;
  }
  const editManifest = (from, to) => ({ "00_MANIFEST.yaml": manifest.replace(from, to) });

  t.equal(await problemsIn(research), "");
  for (const path of [
    "01_PLAN.md",
    "02_RESULTS_RAW.md",
    "raw/metrics.json",
    "03_ANALYSIS.md",
    "04_CRITIQUE.md",
  ]) {
    t.match(await afterCommitting({ [path]: "nicer" }), `${path} has changed`);
    const repinned = editManifest(new RegExp(sha256(read(path)), "g"), sha256("nicer"));
    t.match(
      await afterCommitting({ [path]: "nicer", ...repinned }),
      `the pinned hash of ${path} is not what commit`,
    );
  }
  t.match(await afterCommitting({ "raw/late.txt": "x" }), /raw\/late.txt was added/);
  const pinnedLate = editManifest(/^sha256:\n/m, `sha256:\n  raw/late.txt: ${sha256("x")}\n`);
  t.match(await afterCommitting({ "raw/late.txt": "x", ...pinnedLate }), /list of raw files/);
  t.match(await afterCommitting(editManifest(/^sha256:[^]*/m, "")), /pinned hash/, "dropping the pins");
  t.match(
    await afterCommitting(editManifest("analysis_author: analyst", "analysis_author: b")),
    /analysis_author/,
  );
  t.match(await afterCommitting(editManifest("COMPLETED", "RESULTS_READY")), /moved back/);
  t.match(await afterCommitting(editManifest("COMPLETED", "[")), /00_MANIFEST.yaml:\d+/);
  t.equal(
    await afterCommitting(editManifest("notes: null", "notes: See the next run.")),
    "",
    "notes stay open",
  );

  commitFiles(join(dir, run), {
    "03_ANALYSIS.md": "nicer",
    ...editManifest(sha256(read("03_ANALYSIS.md")), sha256("nicer")),
  });
  await t.rejects(research.conclusions(), { code: "digest_mismatch" }, "nothing is planned from it");
  git(dir, "revert", "--no-edit", "HEAD");
  t.equal(await problemsIn(research), "", "putting it back mends it");

  rmSync(join(dir, run), { recursive: true });
  commitFiles(dir, {});
  t.match(await cli(t, ["research", "validate", "--all"], { cwd: dir }), {
    exitCode: 1,
    stdout: /was deleted/,
  });
});

await t.test("an approval cannot be written by hand, or outlive its plan", async (t) => {
  const dir = gitRepo(t);
  const { research, run } = await runUpTo(dir, "PLAN_READY");
  const results = { run, author: "executor", summary: "Done.", files: { out: "1" } };
  const manifest = readFileSync(join(dir, run, "00_MANIFEST.yaml"), "utf8");
  commitFiles(join(dir, run), { "00_MANIFEST.yaml": manifest.replace("PLAN_READY", "PLAN_APPROVED") });
  await t.rejects(research.recordResults(results), /No approval names/);

  commitFiles(join(dir, run), { "00_MANIFEST.yaml": manifest });
  await research.approve({ digest: research.get(run).plan_sha256, author: "owner" });
  writeFiles(join(dir, run), { "01_PLAN.md": "Something else." });
  await t.rejects(research.recordResults(results), /01_PLAN.md has changed/);

  const waiting = research.waitFor(run, "COMPLETED");
  await research.abandon({ reason: "The plan was wrong.", author: "owner" });
  t.has(await waiting, { status: "ABANDONED", abandoned_reason: "The plan was wrong." });
  const next = await research.create({ name: "Again", plan: "Better.", author: "planner", key: "round-2" });
  t.same(await research.create({ name: "Again", plan: "Better.", author: "planner", key: "round-2" }), next);
  t.same(
    research.chain().map(({ parent_run }) => parent_run.path),
    [null, null],
    "an abandoned run is no parent",
  );
});

await t.test("a run that is still being planned cannot pass for one from before Holdout", async (t) => {
  const dir = gitRepo(t);
  const research = await openResearch(dir);
  const { run_path: run } = await research.create({ name: "Draft", author: "planner" });
  const approved = readFileSync(join(dir, run, "00_MANIFEST.yaml"), "utf8")
    .replace("PLANNING", "PLAN_APPROVED")
    .replace("plan_approved: false", "plan_approved: true");
  for (const manifest of [approved, approved.replace(/^enforced_by.*/m, "")]) {
    commitFiles(join(dir, run), { "00_MANIFEST.yaml": manifest });
    const results = { run, author: "executor", summary: "Done.", files: { out: "1" } };
    await t.rejects(research.recordResults(results), /No approval names|enforced_by/);
  }
});

await t.test("a shallow clone cannot vouch for the pins", async (t) => {
  const { clone } = bareRemote(t);
  await runUpTo(clone(), "PLAN_READY");
  await t.rejects(problemsIn(await openResearch(clone("--depth=1"))), { hint: /--unshallow/ });
});

await t.test("a history from before Holdout opens as it is", async (t) => {
  const [old, open] = [
    "research_runs_history/2025-01-05/exp01_old",
    "research_runs_history/2025-01-06/exp01_open",
  ];
  const documents = (run, ...names) =>
    Object.fromEntries(names.map((name) => [`${run}/${name}`, `${name}\r\n`]));
  const dir = gitRepo(t, {
    ...documents(old, "01_PLAN.md", "02_RESULTS_RAW.md", "03_ANALYSIS.md", "04_CRITIQUE.md", "raw/log.txt"),
    [`${old}/00_MANIFEST.yaml`]: JSON.stringify({
      schema_version: 1,
      run_id: "2025-01-05_exp01",
      status: "COMPLETED",
      parent_run: null,
      files: { raw_results: { artifacts: ["raw/log.txt"] } },
      provenance: { analysis_author: "a", critique_author: "b" },
    }),
    ...documents(open, "01_PLAN.md", "02_RESULTS_RAW.md", "03_ANALYSIS.md", "raw/metrics.json"),
    [`${open}/00_MANIFEST.yaml`]: `\ufeffschema_version: 2
run_id: second-try
status: "RESULTS_READY" # set by the executor
updated_at: '2025-01-06T10:00:00+09:00'
cluster: { job: 12345678901234567890 }
files:
  raw_results:
    artifacts:
      - { path: raw/metrics.json, type: metrics, description: Scores }
approval: { plan_approved: true }
provenance:
`.replaceAll("\n", "\r\n"),
  });
  const research = await openResearch(dir);
  t.equal(await problemsIn(research), "");
  t.has(await research.status({ fetch: false }), {
    active_runs: [{ path: open }],
    latest_by_status: { COMPLETED: { path: old } },
  });

  await research.saveAnalysis({
    run: "second-try",
    content: "Real text in place of the placeholder.",
    author: "a",
  });
  writeFiles(join(dir, open), { "04_CRITIQUE.md": "Somebody's draft." });
  await t.rejects(research.saveCritique({ content: "Other text.", author: "b" }), { code: "already_exists" });
  rmSync(join(dir, open, "04_CRITIQUE.md"));
  await research.saveCritique({ content: "Other text.", author: "b" });
  await research.complete({});
  const manifest = readFileSync(join(dir, open, "00_MANIFEST.yaml"), "utf8");
  t.match(manifest, /# set by the executor[^]*job: 12345678901234567890/);
  t.equal(git(dir, "status", "--porcelain"), "");
  t.equal(await problemsIn(research), "");

  writeFiles(join(dir, open), { "raw/metrics.json": "nicer" });
  t.match(
    await problemsIn(research),
    /raw\/metrics.json has changed/,
    "its files are pinned from its first step here",
  );
});

await t.test("an experiment that was under way before Holdout is recorded and concluded", async (t) => {
  const [old, open] = ["2025-01-05/exp01_old", "2025-01-06/exp01_open"].map(
    (run) => `research_runs_history/${run}`,
  );
  const dir = gitRepo(t, {
    [`${old}/00_MANIFEST.yaml`]: "run_id: 001\nstatus: PLANNING\nupdated_at: 2025-01-05\n",
    [`${open}/01_PLAN.md`]: "Measure it.\n",
    [`${open}/raw/partial.json`]: "{}\n",
    [`${open}/00_MANIFEST.yaml`]: `schema_version: 1
run_id: 001
status: RUNNING
parent_run: { path: ../../2025-01-05/exp01_old }
files: { raw_results: { artifacts: [{ path: raw/metrics.json }] } }
experiment: { dataset_version: 1.10 }
provenance: { raw_author: the executor, analysis_author: to be decided }
`,
  });
  const research = await openResearch(dir);
  t.has(research.chain(), [{ path: old }, { path: open }], "without a time, its folder's date counts");
  t.has((await cli(t, ["research", "record", "--json", "--", "true"], { cwd: dir })).json(), {
    run_id: "001",
  });
  await research.saveAnalysis({ content: "Nothing came of it.", author: "analyst" });
  t.equal(await problemsIn(research), "");
  t.equal(git(dir, "status", "--porcelain"), "", "a clone holds the same files");
  t.match(git(dir, "show", `HEAD:${open}/00_MANIFEST.yaml`), "schema_version: 2\nrun_id: 001\n");
  t.match(git(dir, "show", `HEAD:${open}/02_RESULTS_RAW.md`), /"1\.10"[^]*raw\/metrics.json` was planned/);
});
