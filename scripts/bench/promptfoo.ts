/** The peer. It is large, so it is installed on first use, outside the project. */
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { progress } from "../../clients/cli/output.js";
import type { Lab } from "./lab.js";
import { type Trial, timed } from "./row.js";

const VERSION = "0.120.19";
const DIR = join(
  process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"),
  "holdout-bench",
  `promptfoo-${VERSION}`,
);
const DONE = join(DIR, "installed");
const QUIET = {
  PROMPTFOO_DISABLE_TELEMETRY: "1",
  PROMPTFOO_DISABLE_UPDATE: "1",
  // Its log files are closed too early after a large run, which crashes it.
  PROMPTFOO_DISABLE_DEBUG_LOG: "1",
  PROMPTFOO_DISABLE_ERROR_LOG: "1",
  PROMPTFOO_CACHE_ENABLED: "false",
};

async function install(lab: Lab): Promise<void> {
  progress(`Installing promptfoo ${VERSION} in ${DIR}. This takes a few minutes, once.`);
  const npm = (...args: string[]) => lab.run(["npm", ...args, "--prefix", DIR], { env: process.env });
  await npm("install", "--ignore-scripts", "--omit=optional", `promptfoo@${VERSION}`);
  await npm("rebuild", "better-sqlite3");
  writeFileSync(DONE, "");
}

export interface Evaluation {
  provider: string;
  inputs: string[];
  expected: (input: string) => string;
  files?: Record<string, string>;
}

/** One `promptfoo eval` with its default settings, off the network. It fails unless every test passes. */
export async function promptfoo(lab: Lab, { provider, inputs, expected, files }: Evaluation): Promise<Trial> {
  if (!existsSync(DONE)) await install(lab);
  const tests = inputs.map((input) => ({
    vars: { input },
    assert: [{ type: "equals", value: expected(input) }],
  }));
  const config = JSON.stringify({ prompts: ["{{input}}"], providers: [provider], tests });
  const cwd = lab.folder({ "config.json": config, ...files });
  const offline = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"];
  const argv = [
    ...offline,
    join(DIR, "node_modules/.bin/promptfoo"),
    "eval",
    "-c",
    "config.json",
    "--no-table",
    "--no-progress-bar",
  ];
  return () => timed(() => lab.run(argv, { cwd, env: QUIET }));
}
