/** Follows jasmine as a reporter, in a process that runs the one file named last in its command. */
import { createNamer, reportFailure, shouldRun, write } from "../journal.js";
import { beginFile, endTest, flushLedgers, startTest } from "../session.js";

interface JasmineResult {
  description: string;
  status: string;
  failedExpectations?: unknown[];
}
interface JasmineGlobals {
  jasmine: { getEnv(): { addReporter(reporter: Record<string, (result: JasmineResult) => void>): void } };
  beforeEach: (hook: () => void) => void;
  pending: () => void;
}

export function followJasmine(): void {
  const { jasmine, beforeEach, pending } = globalThis as unknown as JasmineGlobals;
  const file = process.argv.at(-1) ?? "";
  const nameOf = createNamer(file);
  const open = [{ title: "", inside: [] as string[] }];
  let id = "";

  function closeSuite({ failedExpectations: [failure] = [] }: JasmineResult): void {
    const inside = open.pop()?.inside ?? [];
    if (failure) reportFailure(inside, failure);
  }

  beginFile(file);
  beforeEach(() => (shouldRun(id) ? startTest(id) : pending()));
  jasmine.getEnv().addReporter({
    suiteStarted: ({ description }) => void open.push({ title: description, inside: [] }),
    specStarted({ description }) {
      id = nameOf([...open.slice(1).map(({ title }) => title), description]);
    },
    specDone({ status, failedExpectations }) {
      if (status === "passed" || status === "failed") for (const { inside } of open) inside.push(id);
      if (shouldRun(id)) endTest(id);
      if (status === "failed") reportFailure([id], failedExpectations?.[0]);
      else write({ type: "result", id, status: status === "passed" ? status : "skipped" });
    },
    suiteDone: closeSuite,
    jasmineDone(result) {
      closeSuite(result);
      flushLedgers();
      write({ type: "done", file });
    },
  });
}
