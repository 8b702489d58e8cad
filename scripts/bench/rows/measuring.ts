import { readFileSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createClient } from "../../../clients/sdk/index.js";
import { SECOND_MS } from "../../../server/support/clock.js";
import type { Lab } from "../lab.js";
import { promptfoo } from "../promptfoo.js";
import { moreMs, type Prepared, type Row, type Trial, timed, timesItsRate, timesItsTime } from "../row.js";
import {
  CAPITALS,
  init,
  inputsOf,
  jsonLines,
  projectFolder,
  serve,
  startValidator,
  zipOf,
} from "../validator.js";

/** The system's, as in the sandbox. */
const PYTHON = "python3 main.py";

export const JSONL = { benchmark: { interface: "jsonl" } };

export const pythonZip = (lab: Lab, calling: "stdio" | "jsonl"): Promise<string> =>
  zipOf(lab, PYTHON, { "main.py": CAPITALS[calling] });

async function reviewing(
  lab: Lab,
  tests: number,
  calling: "stdio" | "jsonl",
  zip?: string,
): Promise<Prepared> {
  const deliverable = zip ?? (await pythonZip(lab, calling));
  const { review, peakMb } = await startValidator(lab, tests, { benchmark: { interface: calling } });
  return { ours: () => review(deliverable), peakMb };
}

function barePipe(lab: Lab, tests: number): Trial {
  const lines = jsonLines(inputsOf(tests).map((input, at) => ({ id: String(at).padStart(16, "0"), input })));
  const cwd = lab.folder({ "main.py": CAPITALS.jsonl, "in.jsonl": lines });
  return () => timed(() => lab.run(["sh", "-c", `cat in.jsonl | ${PYTHON} | cat > /dev/null`], { cwd }));
}

/** The tightest loop that a shell can make of it, on each core. */
function bareProcesses(lab: Lab, tests: number): Trial {
  const cwd = lab.folder({ "main.py": CAPITALS.stdio, input: inputsOf(1).join() });
  const cores = availableParallelism();
  const loop = (core: number): string =>
    `for n in $(seq ${core + 1} ${cores} ${tests}); do ${PYTHON} < input; done`;
  return () =>
    timed(() =>
      Promise.all(Array.from({ length: cores }, (_, core) => lab.run(["sh", "-ec", loop(core)], { cwd }))),
    );
}

/** Times `init` and one review of a fresh project, but not the server's start between them. */
function fromScratch(lab: Lab, tests: number, zip: string, onPeak: (mb: number) => void): Trial {
  const dir = projectFolder(lab, tests, JSONL);
  return async () => {
    rmSync(join(dir, ".holdout"), { recursive: true, force: true });
    const starting = init(lab, dir);
    const initMs = await timed(() => starting);
    const validator = await serve(lab, await starting);
    const reviewMs = await validator.review(zip);
    onPeak(validator.peakMb());
    await validator.stop();
    return initMs + reviewMs;
  };
}

const TEST_SECONDS = 10;

/** Times a review of 100 quick tests while most of another worker's hang. */
async function besideHanging(lab: Lab): Promise<Prepared> {
  const quick = await zipOf(lab, CAPITALS.shell);
  const hanging = readFileSync(await zipOf(lab, `read x; case $x in *[0-2]) echo;; *) sleep 599;; esac`));
  const sheet = { limits: { test_seconds: TEST_SECONDS } };
  const [alone, shared] = [await startValidator(lab, 100, sheet), await startValidator(lab, 100, sheet)];
  const added = await fetch(`${shared.url}/v1/admin/workers`, {
    method: "POST",
    headers: { authorization: `Bearer ${shared.owner_token}` },
    body: JSON.stringify({ name: "hanging" }),
  });
  const other = createClient({ url: shared.url, token: ((await added.json()) as { token: string }).token });
  for (let submissions = 0; submissions < 3; submissions++)
    await fetch(String((await other.reserve()).upload_url), { method: "PUT", body: hanging });
  await sleep(SECOND_MS);
  return { ours: () => shared.review(quick), baseline: () => alone.review(quick) };
}

export const measuringRows: Row[] = [
  {
    name: "stdio-shell",
    work: "1,000 tests, stdio, a shell one-liner",
    baseline: "promptfoo's exec provider, no sandbox",
    target: timesItsRate(2),
    prepare: async (lab) => ({
      baseline: await promptfoo(lab, {
        provider: "exec: sh capitals.sh",
        files: { "capitals.sh": `echo "$1" | ${CAPITALS.shell}\n` },
        inputs: inputsOf(1000),
        expected: (input) => input.toUpperCase(),
      }),
      ...(await reviewing(lab, 1000, "stdio", await zipOf(lab, CAPITALS.shell))),
    }),
  },
  {
    name: "stdio-python",
    work: "300 tests, stdio, Python",
    baseline: "the same processes, no sandbox, all cores",
    target: timesItsRate(0.6),
    prepare: async (lab) => ({ ...(await reviewing(lab, 300, "stdio")), baseline: bareProcesses(lab, 300) }),
  },
  {
    name: "jsonl-1k",
    work: "1,000 tests, jsonl",
    baseline: "promptfoo's echo provider",
    target: timesItsRate(15),
    prepare: async (lab) => ({
      baseline: await promptfoo(lab, {
        provider: "echo",
        inputs: inputsOf(1000),
        expected: (input) => input,
      }),
      ...(await reviewing(lab, 1000, "jsonl")),
    }),
  },
  {
    name: "jsonl-100k",
    work: "100,000 tests, jsonl",
    baseline: "the same lines piped through the deliverable",
    target: timesItsTime(3),
    mostMb: 400,
    prepare: async (lab) => ({
      ...(await reviewing(lab, 100_000, "jsonl")),
      baseline: barePipe(lab, 100_000),
    }),
  },
  {
    name: "jsonl-1m",
    work: "1,000,000 tests: init, then one submission",
    baseline: "the same at 100,000",
    target: timesItsTime(12),
    mostMb: 400,
    rounds: 1,
    async prepare(lab) {
      const zip = await pythonZip(lab, "jsonl");
      const peaks: number[] = [];
      const trial = (tests: number): Trial => fromScratch(lab, tests, zip, (mb) => peaks.push(mb));
      return { ours: trial(1_000_000), baseline: trial(100_000), peakMb: () => Math.max(...peaks) };
    },
  },
  {
    name: "jsonl-20",
    work: "20 tests, jsonl, Python",
    baseline: "one bare run of the deliverable",
    target: moreMs(250),
    prepare: async (lab) => ({ ...(await reviewing(lab, 20, "jsonl")), baseline: barePipe(lab, 20) }),
  },
  {
    name: "fair-turns",
    work: "100 quick tests, while another worker's tests hang",
    baseline: "the same on an idle validator",
    target: {
      text: `at most ${TEST_SECONDS} s (one test) and 3x its time`,
      judge: (ours, baseline) => ({
        figure: `${Math.round(ours)} of ${Math.round(TEST_SECONDS * SECOND_MS + 3 * baseline)} ms`,
        met: ours <= TEST_SECONDS * SECOND_MS + 3 * baseline,
      }),
    },
    rounds: 1, // only the first finds the other worker's tests on every core
    prepare: besideHanging,
  },
];
