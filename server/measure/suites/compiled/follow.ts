/** Follows a runner that says when each test starts and ends, and gives each `test_seconds`. */
import { SECOND_MS } from "../../../support/clock.js";
import type { Limits } from "../../../task/sheet.js";
import { ENDED_EARLY, type SuiteResult } from "../types.js";
import { joinLogs, MAX_LOG_LENGTH, type Toolchain } from "./toolchain.js";

export interface TestEvent {
  id?: string;
  /** A test that is `paused` waits for its turn, and starts again. */
  step?: "started" | "paused" | "passed" | "failed" | "skipped";
  output?: string;
}

export interface Followed {
  /** With a failure for each test that was running when the runner ended. */
  results: SuiteResult[];
  log: string;
}

/** The code shares the runner's stdout, so these bound what it can make us keep or wait for. */
const MAX_TESTS = 100_000;
const MAX_STARTS = 2;
const MAX_LINE_LENGTH = 64_000;
const MAX_MESSAGE_LENGTH = 2000;
export const MAX_RESTARTS = 20;

export async function followTests(
  { start, msLeft }: Toolchain,
  command: readonly string[],
  limits: Limits,
  { separator, read }: { separator: string | RegExp; read: (line: string) => TestEvent },
): Promise<Followed> {
  const results = new Map<string, SuiteResult>();
  const starts = new Map<string, number>();
  /** What each running test has printed. */
  const active = new Map<string, string>();
  const running = start(command);
  let [log, rest] = ["", ""];

  function hear({ id, step, output = "" }: TestEvent): void {
    if (id === undefined || results.has(id)) return;
    const printed = ((active.get(id) ?? "") + output).slice(-MAX_MESSAGE_LENGTH);
    if (active.has(id)) active.set(id, printed);
    if (step === "started") {
      const count = (starts.get(id) ?? 0) + 1;
      if (count > MAX_STARTS || starts.size >= MAX_TESTS) return;
      starts.set(id, count);
      active.set(id, printed);
    } else if (step && active.delete(id)) {
      if (step !== "paused") results.set(id, { id, status: step, message: printed || undefined });
    } else return;
    running.allow(Math.min(msLeft(), active.size > 0 ? limits.test_seconds * SECOND_MS : Infinity));
  }

  for await (const chunk of running.stdout.setEncoding("utf8")) {
    const lines = (rest + (chunk as string)).split(separator);
    rest = (lines.pop() as string).slice(-MAX_LINE_LENGTH);
    const events = lines.map(read);
    for (const event of events) hear(event);
    log = (log + events.map(({ output }) => output ?? "").join("")).slice(-MAX_LOG_LENGTH);
  }
  const ending = await running.ended;
  const status = ending.outcome === "time" || ending.outcome === "memory" ? ending.outcome : "crash";
  for (const [id, printed] of active)
    results.set(id, { id, status, message: `${ENDED_EARLY[status]}\n${printed}`.trim() });
  return { results: [...results.values()], log: joinLogs([log, ending.log]) };
}
