import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { stringify } from "yaml";
import { type Client, createClient } from "../../../clients/sdk/index.js";
import { HOLDOUT, type Lab } from "../lab.js";
import { type Row, type Trial, timed, timesItsRate } from "../row.js";
import { CAPITALS, init, serve, startValidator, zipOf } from "../validator.js";

/** Redis cannot pick a free port by itself. */
async function startRedis(lab: Lab): Promise<string> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const port = String((probe.address() as AddressInfo).port);
  await once(probe.close(), "close");
  await lab.start(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""], /ready to accept/i);
  return `redis://127.0.0.1:${port}`;
}

export const runnersRow: Row = {
  name: "runners",
  work: "100 tests that wait 0.2 s, on 4 runners",
  baseline: "1 runner",
  target: timesItsRate(3.5),
  rounds: 3,
  async prepare(lab) {
    const url = await startRedis(lab);
    const zip = await zipOf(lab, `sleep 0.2; ${CAPITALS.shell}`);
    async function onRunners(count: number): Promise<Trial> {
      const name = `on-${count}`;
      const { review } = await startValidator(lab, 100, { limits: { parallel: 1 }, queue: { url, name } });
      const runner = [...HOLDOUT, "runner", "--queue", url, "--name", name];
      await Promise.all(Array.from({ length: count }, () => lab.start(runner, /Taking batches/)));
      return () => review(zip);
    }
    return { ours: await onRunners(4), baseline: await onRunners(1) };
  },
};

const WAITING_SUITE = `import time
from number import number

def test_number():
    time.sleep(4)
    assert number() == 2
`;
const WORKERS = 4;

/** Gives the checkout, and its fix as a patch. */
async function waitingRepository(lab: Lab): Promise<{ cwd: string; patch: string }> {
  const cwd = lab.folder({ "pytest.ini": "[pytest]\n", "number.py": "def number():\n    return 1\n" });
  const commit = "git add -A; git -c user.name=bench -c user.email=bench@example.org commit -qm";
  const script = `git init -q; ${commit} Start; sed -i s/1/2/ number.py; printf %s "$0" > test_number.py; ${commit} Fix`;
  await lab.run(["sh", "-ec", script, WAITING_SUITE], { cwd });
  const patch = join(lab.folder(), "fix.patch");
  await lab.run(["git", "diff", `--output=${patch}`, "HEAD^", "HEAD", "number.py"], { cwd });
  return { cwd, patch };
}

export const trustedRunnersRow: Row = {
  name: "trusted-runners",
  work: `${WORKERS} workers' fixes to a repository whose suite waits 4 s, on 4 trusted runners`,
  baseline: "1 trusted runner",
  target: timesItsRate(3.5),
  rounds: 3,
  async prepare(lab) {
    const url = await startRedis(lab);
    const { cwd, patch } = await waitingRepository(lab);
    const keyed = ["env", `HOLDOUT_RUNNER_KEY=${randomBytes(32).toString("hex")}`];
    const keyedLab: Lab = { ...lab, start: (argv, ready) => lab.start([...keyed, ...argv], ready) };

    async function onRunners(count: number): Promise<Trial> {
      const name = `trusted-${count}`;
      const sheet = {
        budget: 1000,
        benchmark: { tests: cwd, repository: { fix: "HEAD", setup: "" } },
        limits: { parallel: 1, test_seconds: 60 },
        queue: { url, name },
      };
      const project = await init(
        lab,
        lab.folder({ "holdout.yaml": stringify(sheet), "task.md": "Return 2.\n" }),
      );
      const validator = await serve(keyedLab, project);
      const admin = (...args: string[]) =>
        lab.run([...HOLDOUT, "admin", ...args, "--json"], { cwd: project.dir });
      const runner = [...HOLDOUT, "runner", "--trusted", "--queue", url, "--name", name];
      await Promise.all(Array.from({ length: count }, () => keyedLab.start(runner, /Taking measurements/)));

      const clients: Client[] = [];
      for (let at = 0; at < WORKERS; at++) {
        const { token } = JSON.parse(await admin("workers", "add", `worker-${at}`)) as { token: string };
        clients.push(createClient({ url: validator.url, token }));
      }
      async function fix(client: Client): Promise<void> {
        const submission = await client.wait((await client.submit(patch)).submission_id);
        if (!submission.resolved) throw new Error(`It is not resolved: ${JSON.stringify(submission)}`);
      }
      return () => timed(() => Promise.all(clients.map(fix)));
    }
    return { ours: await onRunners(4), baseline: await onRunners(1) };
  },
};
