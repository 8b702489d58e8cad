/** Follows node:test in the process that runs one file: hooks say what is running, and a reporter how it went. */
import { createRequire } from "node:module";
import { withhold } from "../grants.js";
import {
  createNamer,
  endedAStart,
  NAME_SEPARATOR,
  plan,
  reportFailure,
  shouldRun,
  write,
} from "../journal.js";
import { beginFile, endTest, flushLedgers, startTest } from "../session.js";

interface NodeTestEvent {
  type: string;
  data: {
    name: string;
    nesting: number;
    skip?: unknown;
    todo?: unknown;
    details?: { type?: string; error?: Error & { failureType?: string } };
  };
}

const [, file = ""] = process.argv;

/** A subtest runs inside its parent, and its parent passes only if it does. */
const isNeeded = (id: string): boolean =>
  shouldRun(id) ||
  (!endedAStart(id) &&
    !!plan.only?.some(
      (other) => other.startsWith(id + NAME_SEPARATOR) || id.startsWith(other + NAME_SEPARATOR),
    ));

export function followNodeTest(): void {
  if (!plan.files.includes(file)) return;
  const { beforeEach, afterEach }: typeof import("node:test") = createRequire(file)("node:test");
  const ids = new WeakMap<object, string>();
  const nameOf = createNamer(file);
  beginFile(file);
  beforeEach((context) => {
    if (ids.has(context)) return;
    withhold(Object.getPrototypeOf(context));
    const id = nameOf([Reflect.get(context, "fullName") ?? context.name]);
    if (!isNeeded(id)) throw new Error("This test is not part of this run.");
    ids.set(context, id);
    startTest(id);
  });
  afterEach((context) => {
    const id = ids.get(context);
    if (id) endTest(id);
  });
}

export async function* reportNodeTest(events: AsyncIterable<NodeTestEvent>): AsyncGenerator<string> {
  // Hooks do not run for a skipped test, so it must not take a number from one that runs.
  const [nameOf, nameOfSkipped] = [createNamer(file), createNamer(file)];
  const open: { name: string; inside: string[] }[] = [];
  const all: string[] = [];
  for await (const { type, data } of events) {
    if (type === "test:start") open.splice(data.nesting, open.length, { name: data.name, inside: [] });
    if (type !== "test:pass" && type !== "test:fail") continue;
    const error = data.details?.error;
    const cause = error?.cause ?? error;
    const isAnnounced = open[data.nesting]?.name === data.name;
    if (error && error.failureType !== "subtestsFailed") {
      // A hook at the top of the file fails under the file's name.
      reportFailure(
        isAnnounced && data.name !== file && data.name !== "<root>"
          ? (open[data.nesting]?.inside ?? [])
          : all,
        cause,
      );
      yield `${data.name}: ${error.message}\n`;
    }
    if (data.details?.type === "suite" || data.name === file) continue;

    const isSkipped = data.skip !== undefined || data.todo !== undefined;
    const parents = open.slice(0, data.nesting);
    const id = (data.skip === undefined ? nameOf : nameOfSkipped)([
      ...parents.map(({ name }) => name),
      data.name,
    ]);
    for (const ids of [all, ...parents.map(({ inside }) => inside)]) ids.push(id);
    if (error && !isSkipped) reportFailure([id], cause);
    else write({ type: "result", id, status: isSkipped ? "skipped" : "passed" });
  }
  flushLedgers();
  if (plan.files.includes(file)) write({ type: "done", file });
}
