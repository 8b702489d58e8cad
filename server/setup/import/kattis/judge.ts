/**
 * Lets a Kattis output validator judge for Holdout: `grade` is a command grader, and `interact` a harness.
 * This file is copied into each imported task, beside `settings.json` and the built validator in
 * `program/`. It runs in a sandbox, so it imports nothing but Node's own modules.
 */
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, closeSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";

export interface JudgeSettings {
  /** The `sh` line that starts the validator. */
  run: string;
  flags: string[];
  /** For the test cases that have other flags, by id. */
  flagsOf: Record<string, string[]>;
}

type CaseLine = { id: string } & Record<string, unknown>;

const [ACCEPTED, REJECTED] = [42, 43];
const TIMED_OUT = 124;
const WORK_DIR = "/tmp/case";
const PROGRAM_DIR = join(import.meta.dirname, "program");

const settings = JSON.parse(
  readFileSync(join(import.meta.dirname, "settings.json"), "utf8"),
) as JudgeSettings;
const flagsOf = new Map(Object.entries(settings.flagsOf));

function writeField(line: CaseLine, field: string): string {
  const [path, base64, value] = [join(WORK_DIR, field), line[`${field}_base64`], line[field] ?? ""];
  const text = typeof value === "string" ? value : JSON.stringify(value);
  writeFileSync(path, typeof base64 === "string" ? Buffer.from(base64, "base64") : text);
  return path;
}

/** Writes the case's files, and gives the arguments of `sh` that start the validator on them. */
function prepare(line: CaseLine): string[] {
  const feedbackDir = `${WORK_DIR}/feedback/`;
  rmSync(WORK_DIR, { recursive: true, force: true });
  mkdirSync(feedbackDir, { recursive: true });
  const paths = [writeField(line, "input"), writeField(line, "expected"), feedbackDir];
  const flags = flagsOf.get(line.id.replace(/^examples:/, "")) ?? settings.flags;
  return ["-c", `exec ${settings.run} "$@"`, "sh", ...paths, ...flags];
}

const faultOf = (code: number | null): string =>
  `The output validator ended with ${code ?? "a signal"}, not 42 or 43.`;

/** An answer that breaks the validator gets no line, and so is `ungraded`. */
async function grade(): Promise<void> {
  for await (const text of createInterface({ input: process.stdin })) {
    const line = JSON.parse(text) as CaseLine;
    const args = prepare(line);
    const output = openSync(writeField(line, "output"), "r");
    const { status } = spawnSync("/bin/sh", args, { cwd: PROGRAM_DIR, stdio: [output, "ignore", "inherit"] });
    closeSync(output);
    if (status === ACCEPTED || status === REJECTED)
      console.log(JSON.stringify({ id: line.id, metrics: { correct: Number(status === ACCEPTED) } }));
    else console.error(faultOf(status));
  }
}

const exitCodeOf = async (child: ChildProcess): Promise<number | null> =>
  ((await once(child, "close")) as [number | null])[0];

/** A rejection stands if it comes first. Otherwise the solution must also end well, and in time. */
async function converse(line: CaseLine): Promise<string> {
  const validator = spawn("/bin/sh", prepare(line), { cwd: PROGRAM_DIR, stdio: ["pipe", "pipe", "inherit"] });
  const solution = spawn(process.env.HOLDOUT_CALL as string, { stdio: ["pipe", "pipe", "ignore"] });
  for (const { stdin } of [validator, solution]) stdin.on("error", () => {}); // the other side has ended
  validator.stdout.on("data", (chunk) => solution.stdin.write(chunk)).on("end", () => solution.stdin.end());
  solution.stdout.on("data", (chunk) => validator.stdin.write(chunk));

  const judged = exitCodeOf(validator);
  const ended = exitCodeOf(solution);
  const failure = await Promise.race([judged.then((code) => (code === ACCEPTED ? ended : 0)), ended]);
  // Only now, so that a crash is not taken for an answer that was cut short.
  validator.stdin.end();
  solution.kill();
  if (failure !== 0) validator.kill("SIGKILL");
  const [verdict] = await Promise.all([judged, ended]);
  if (failure !== 0) return failure === TIMED_OUT ? "time limit exceeded" : "run-time error";
  return verdict === ACCEPTED ? "accepted" : verdict === REJECTED ? "wrong answer" : faultOf(verdict);
}

async function interact(): Promise<void> {
  const lines = readFileSync(process.env.HOLDOUT_TESTS as string, "utf8").split("\n");
  for (const line of lines.filter(Boolean).map((text) => JSON.parse(text) as CaseLine)) {
    const startedAt = performance.now();
    const output = await converse(line);
    const metrics = {
      correct: Number(output === "accepted"),
      seconds: (performance.now() - startedAt) / 1000,
    };
    const result = { id: line.id, status: metrics.correct ? "ok" : "failed", metrics, output };
    appendFileSync(process.env.HOLDOUT_RESULTS as string, `${JSON.stringify(result)}\n`);
  }
}

await (process.argv[2] === "interact" ? interact() : grade());
