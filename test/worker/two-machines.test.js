import { existsSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { printed } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { git } from "../support/git.js";
import { startModel } from "../support/model.js";
import { makeNamespace, needsNamespaces, socketTo } from "../support/namespace.js";
import { extending, makeReviewedProject, writing } from "../support/reviewers.js";
import { until } from "../support/wait.js";
import { ALPHABET, READY, researchRoles, wikiIn, writeSheet } from "../support/worker.js";

t.setTimeout(600_000);

const PORT = 8765;

/** Each side has its own model, at the port inside that it has outside. */
async function reaching(t, { url }) {
  const { hostname: host, port } = new URL(url);
  return { [port]: await socketTo(t, { host, port }) };
}

const write = (file_path, content) => ({ tool: "Write", input: { file_path, content } });

/** An edit fails unless the round starts from the build that it expects. */
const editing = (old_string, new_string) => [
  { tool: "Read", input: { file_path: "solve.sh" } },
  { tool: "Edit", input: { file_path: "solve.sh", old_string, new_string } },
];

const BUILDS = [
  [write("USAGE.md", "---\nrun: sh solve.sh\n---\nCapitals.\n"), write("solve.sh", "tr a-f A-F\n")],
  editing("a-f A-F", "a-l A-L"),
  editing("a-l A-L", "a-c A-C"),
  editing("a-l A-L", "a-z A-Z"),
];

await t.test(
  "a worker spends its budget on a validator that it reaches by one port",
  needsNamespaces,
  async (t) => {
    const { project, model: reviewers } = await makeReviewedProject(t, {
      tests: ALPHABET,
      sheet: { budget: 4 },
    });
    reviewers.roles["verdict-writer"] = writing("Letters late in the alphabet stay small.");
    const derived = { input: "xyz", expected: "XYZ", derived_from: ["base:6"], variation: "Later letters." };
    reviewers.roles["test-extender"] = extending([derived]);
    const service = join(tempDir(t), "socket");
    const validator = await makeNamespace(t, {
      reaches: await reaching(t, reviewers),
      offers: { [PORT]: service },
    });
    await printed(
      validator.holdout(["serve", project.dir, "--port", String(PORT)], { env: reviewers.env }),
      /is serving/,
    );

    const dir = tempDir(t);
    let worker;
    const kills = [];
    function killOnce(moment) {
      if (kills.includes(moment)) return false;
      kills.push(moment);
      return worker.child.kill("SIGKILL");
    }
    const model = await startModel(t, {
      ...researchRoles(),
      implementer({ results }) {
        const round = wikiIn(dir).nodes("exp").length;
        if (round === 1 && results.length === 2 && killOnce("mid-round")) return new Promise(() => {});
        return BUILDS[round][results.length] ?? READY;
      },
    });
    // The sixth upload is the third round's submission. The worker dies before it hears that it arrived.
    const uploads = [];
    const link = await socketTo(t, service, (reply) => {
      if (!/"status":"queued","sha256"/.test(reply)) return true;
      return uploads.push(reply) !== 6 || !killOnce("after uploading");
    });
    const machine = await makeNamespace(t, { reaches: { ...(await reaching(t, model)), [PORT]: link } });
    const url = `http://127.0.0.1:${PORT}`;
    const holdout = (args, more) => machine.holdout(args, { cwd: dir, env: { ...model.env, ...more } });

    const probe = `fetch("${reviewers.url}").catch((error) => console.log(error.cause.code))`;
    t.match(
      (await machine.enter([process.execPath, "-e", probe]).result).stdout,
      "ECONNREFUSED",
      "no other port is shared",
    );

    writeSheet(dir, { validator: url, claude: model.claude });
    const credentials = { HOLDOUT_URL: url, HOLDOUT_TOKEN: project.worker_token };
    t.has(await holdout(["worker", "init"], credentials).result, { exitCode: 0 });
    const ended = await until(async () => {
      worker = holdout(["worker", "run", "--json"]);
      const result = await worker.result;
      return result.exitCode !== null && result;
    });

    t.same(kills, ["mid-round", "after uploading"]);
    t.equal(ended.exitCode, 0, { stderr: ended.stderr });
    t.has(JSON.parse(ended.stdout), { stopped: "closed", best: { base_passed: 6 } });
    const { service: state, submissions } = JSON.parse(
      (await holdout(["status", "--json"], credentials).result).stdout,
    );
    t.has(state, { state: "closed", counted: 4 });
    t.equal(uploads.length, 8, "four dry runs and four submissions, none twice");
    t.same(
      submissions
        .filter(({ dry_run }) => !dry_run)
        .map(({ base, tests, reviewed_by }) => [base.passed, tests.total, reviewed_by]),
      [2, 4, 1, 6].map((passed) => [passed, 7, "claude"]),
    );

    t.same(
      wikiIn(dir)
        .nodes("exp")
        .map(({ result }) => result),
      ["kept", "kept", "set aside", "kept"],
    );
    t.equal(git(dir, "show", "holdout/round-003:solve.sh"), "tr a-c A-C");
    t.equal(git(dir, "rev-parse", "holdout/best~1"), git(dir, "rev-parse", "holdout/round-002"));
    t.ok(existsSync(join(dir, ".holdout-work/assets")), "$HOLDOUT_ASSETS is a folder, though there are none");
    const ideators = model.requests.filter(({ role }) => role.endsWith("-ideator"));
    // Two have anything to go on in the first round, and the fifth only once an idea has failed.
    t.equal(ideators.length, 2 + 4 + 4 + 5, "no finished step was paid for twice");
    t.match(
      model.requests.findLast(({ role }) => role === "problem-selector").input.latest.text,
      "late in the alphabet",
    );
  },
);
