/** The built `holdout`, set up and served as an owner would, in a process of its own. */
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import { type Client, createClient } from "../../clients/sdk/index.js";
import { packFolder } from "../../server/deliverable/pack.js";
import type { Initialized } from "../../server/setup/init.js";
import { HOLDOUT, type Lab } from "./lab.js";
import { timed } from "./row.js";

export type SheetParts = { benchmark?: object } & Record<string, unknown>;

export interface Project extends Initialized {
  dir: string;
}

export interface Validator extends Project {
  url: string;
  client: Client;
  /** From the start of the upload until the worker has the result. Every test must pass. */
  review: (zip: string) => Promise<number>;
  peakMb: () => number;
  stop: () => Promise<void>;
}

/** The task of every row is to write the input in capitals. */
export const inputsOf = (count: number): string[] =>
  Array.from({ length: count }, (_, at) => `sample text number ${at}`);

export const jsonLines = (rows: readonly object[]): string =>
  rows.map((row) => `${JSON.stringify(row)}\n`).join("");

export const CAPITALS = {
  shell: "tr a-z A-Z",
  stdio: "import sys\nprint(sys.stdin.read().upper())\n",
  jsonl: `import json, sys
for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps({"id": request["id"], "output": request["input"].upper()}))
`,
};

export const usage = (run: string): string => `---\n${stringify({ run })}---\n`;

export async function zipOf(lab: Lab, run: string, files: Record<string, string> = {}): Promise<string> {
  const zip = join(lab.folder(), "deliverable.zip");
  await packFolder(lab.folder({ "USAGE.md": usage(run), ...files }), zip);
  return zip;
}

export const projectFolder = (lab: Lab, tests: number, sheet: SheetParts = {}): string =>
  lab.folder({
    "holdout.yaml": stringify({
      budget: 10_000,
      ...sheet,
      benchmark: { tests: "tests.jsonl", ...sheet.benchmark },
    }),
    "task.md": "Write the input in capitals.\n",
    "tests.jsonl": jsonLines(
      inputsOf(tests).map((input, at) => ({
        input,
        expected: input.toUpperCase(),
        topic: `topic ${at % 10}`,
      })),
    ),
  });

export const init = async (lab: Lab, dir: string): Promise<Project> => ({
  dir,
  ...(JSON.parse(await lab.run([...HOLDOUT, "init", dir, "--json"])) as Initialized),
});

/** The highest resident memory that a process has had. */
export const memoryMb = (pid: number): number =>
  Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) / 1024;

export async function serve(lab: Lab, project: Project): Promise<Validator> {
  const {
    pid,
    found: url,
    stop,
  } = await lab.start([...HOLDOUT, "serve", project.dir, "--port", "0"], /is serving .* at (\S+)\n/);
  const client = createClient({ url, token: project.worker_token });
  await client.requirements(); // as a worker does first

  async function review(zip: string): Promise<number> {
    const { submission_id, upload_url } = await client.reserve();
    const isLarge = statSync(zip).size > 2 ** 20;
    return timed(async () => {
      if (isLarge) await lab.run(["curl", "-fsS", "-T", zip, String(upload_url)]);
      else await fetch(String(upload_url), { method: "PUT", body: readFileSync(zip) });
      const submission = await client.wait(submission_id);
      if (submission.tests?.passed !== project.tests)
        throw new Error(`Not every test passed: ${JSON.stringify(submission)}`);
    });
  }

  return { ...project, url, client, review, peakMb: () => memoryMb(pid), stop };
}

export const startValidator = async (lab: Lab, tests: number, sheet?: SheetParts): Promise<Validator> =>
  serve(lab, await init(lab, projectFolder(lab, tests, sheet)));
