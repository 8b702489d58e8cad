/**
 * The owner's own grader, in its own sandbox. An answer that breaks it is the deliverable's result,
 * and must never be free: a free failure that depends on a hidden input would be a way to read it.
 * So the grader is blamed outright only for what it does with no answer in sight.
 */
import { existsSync } from "node:fs";
import { BASE_LAYER, textValue, type Value } from "../../../benchmark-store/test.js";
import type { Command, Sandbox } from "../../sandbox/types.js";
import { openOnce } from "../../support/memoize.js";
import type { Limits } from "../../task/sheet.js";
import { sandboxLimits } from "../batch/batch.js";
import { type Exchanged, exchange } from "../batch/exchange.js";
import { withInputFiles } from "../batch/input-files.js";
import { runWithRetries } from "../batch/retry.js";
import type { Cores } from "../cores.js";
import { filesOf } from "../executor.js";
import { MeasuringFault } from "../fault.js";
import type { Metrics } from "../outcome.js";
import { finiteMetrics, type Grader, type Ungraded } from "./grader.js";

export const GRADER_DIR = "/grader";

/** Tight limits are meant for deliverables, and would only break the grader. */
export const graderLimits = (limits: Limits): Limits => ({
  ...limits,
  startup_seconds: Math.max(limits.startup_seconds, 3),
  memory_mb: Math.max(limits.memory_mb, 1024),
  processes: Math.max(limits.processes, 128),
  output_mb: Math.max(limits.output_mb, 8),
});

export interface CommandGraderOptions {
  sandbox: Sandbox;
  cores: Cores;
  argv: readonly string[];
  /** Its frozen files. */
  dir: string;
  limits: () => Limits;
}

export function commandGrader({ sandbox, cores, argv, dir, limits }: CommandGraderOptions): Grader {
  const folder = openOnce(
    () => sandbox.scratch(existsSync(dir) ? dir : undefined),
    (copy) => copy.remove(),
  );
  let hasGraded = false;

  async function commandFor(tests: number, signal?: AbortSignal): Promise<Omit<Command, "limits">> {
    const mounts = [{ source: (await folder.get()).path, target: GRADER_DIR }];
    return { command: argv, cwd: GRADER_DIR, mounts, access: { as: "grader", tests }, signal };
  }

  async function runOnce(
    answers: Ungraded[],
    signal?: AbortSignal,
    worker?: string,
  ): Promise<Exchanged<Metrics>> {
    const command = await commandFor(answers.length, signal);
    const tests = answers.map(({ test }) => test);
    const ids = tests.map(({ layer = BASE_LAYER, id }) => (layer === BASE_LAYER ? id : `${layer}:${id}`));
    const given = { inputs: tests.map(({ input }) => input), files: filesOf(tests) };
    const exchanged = await cores.inSlot(
      () =>
        withInputFiles(sandbox, given, (inputs, mounts) =>
          exchange(sandbox, {
            command: { ...command, mounts: [...(command.mounts ?? []), ...mounts] },
            limits: graderLimits(limits()),
            ids,
            request: (at) => gradingRequest(ids[at] as string, inputs[at], answers[at] as Ungraded),
            read: ({ metrics }) => (metrics === undefined ? undefined : finiteMetrics(metrics)),
          }),
        ),
      { worker, signal },
    );
    hasGraded ||= exchanged.replies.some(Boolean);
    return exchanged;
  }

  async function grade(
    answers: Ungraded[],
    signal?: AbortSignal,
    worker?: string,
  ): Promise<(Metrics | null)[]> {
    const graded = new Map<Ungraded, Metrics | null>();
    await runWithRetries([answers].values(), {
      signal,
      width: () => cores.slots(),
      async tryOnce(some, signal) {
        const { replies } = await runOnce(some, signal, worker);
        return some.length === 1 ? [replies[0] ?? null] : replies;
      },
      onDone: (some, metrics) => some.forEach((answer, at) => graded.set(answer, metrics[at] ?? null)),
    });
    return answers.map((answer) => graded.get(answer) ?? null);
  }

  async function requireWorking(test: Ungraded["test"], signal?: AbortSignal): Promise<void> {
    if (hasGraded) return;
    let log = "";
    for (const output of new Set([test.expected, textValue(""), textValue("0")])) {
      if (output !== undefined) log = (await runOnce([{ test, output }], signal)).ending.log;
      if (hasGraded) return;
    }

    const own = graderLimits(limits());
    const command = await commandFor(0, signal);
    const idle = await sandbox.run({
      ...command,
      limits: sandboxLimits(own, own.startup_seconds),
      logStdout: true,
    });
    if (idle.exitCode !== 0)
      throw new MeasuringFault("The grader fails even with no input.", idle.log, false);
    throw new MeasuringFault("The grader could grade no answer, not even the expected one.", log, true);
  }

  return { grade, requireWorking, close: folder.close };
}

export const gradingRequest = (id: string, input: Value | undefined, { test, output }: Ungraded): string =>
  `{"id":${JSON.stringify(id)}${field("input", input)}${field("expected", test.expected)}${field("output", output)}}\n`;

/** Bytes that are not UTF-8 arrive as the nearest text, and whole in a field beside it. */
const field = (name: string, value: Value = "null"): string =>
  typeof value === "string"
    ? `,"${name}":${value}`
    : `,"${name}":${textValue(value.toString())},"${name}_base64":"${value.toString("base64")}"`;
