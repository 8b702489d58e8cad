/**
 * Stands in for Node's JUnit reporter, inside the harness's sandbox. It gives tests the same names, and adds
 * what that one drops: each test's file, and the failure of a hook or of a test that has subtests.
 */
import { relative } from "node:path";
import type { TestEvent } from "node:test/reporters";
import { inspect } from "node:util";

type Finished = Extract<TestEvent, { type: "test:pass" | "test:fail" }>["data"];
type Failure = Error & { failureType?: string };

const escaped = (text: string): string =>
  text.replace(/[<>&"\t\r\n]/g, (char) => `&#${char.charCodeAt(0)};`).replace(/\p{Cc}/gu, "");

/** A suite also fails when a test inside it does, which is that test's failure alone. */
function ownFailure({ details }: Finished): string {
  const error = (details as { error?: Failure }).error;
  if (!error || error.failureType === "subtestsFailed") return "";
  return `<failure message="${escaped(error.message)}">${escaped(inspect(error.cause ?? error))}</failure>`;
}

function elementOf(test: Finished, inner: string[]): string {
  const file = test.file ? ` file="${escaped(relative(process.cwd(), test.file))}"` : "";
  const attributes = `name="${escaped(test.name)}" time="${test.details.duration_ms / 1000}"`;
  if (inner.length > 0)
    return `<testsuite ${attributes}>${ownFailure(test)}\n${inner.join("")}</testsuite>\n`;
  const skipped = test.skip || test.todo ? `<skipped type="${test.todo ? "todo" : "skipped"}"/>` : "";
  return `<testcase ${attributes} classname="test"${file}>${skipped}${ownFailure(test)}</testcase>\n`;
}

export default async function* report(events: AsyncIterable<TestEvent>): AsyncGenerator<string> {
  /** By nesting, the elements whose parent has not finished. Tests are reported before their parent. */
  const waiting: string[][] = [];
  const byFile = new Map<string | undefined, string[]>();
  for await (const event of events) {
    if (event.type !== "test:pass" && event.type !== "test:fail") continue;
    const test = event.data;
    const inner = waiting.splice(test.nesting + 1).flat();
    if (test.nesting > 0) {
      (waiting[test.nesting] ??= []).push(elementOf(test, inner));
      continue;
    }
    const elements = byFile.get(test.file) ?? [];
    byFile.set(test.file, elements);
    // A file's own failure, as of a hook outside any suite, comes as a test that is named after the file.
    const isFiles = test.file?.endsWith(test.name) && /\.[cm]?[jt]s$/.test(test.name);
    elements.push((isFiles && elements.length > 0 && ownFailure(test)) || elementOf(test, inner));
  }
  yield "<testsuites>\n";
  for (const elements of byFile.values()) yield `<testsuites>\n${elements.join("")}</testsuites>\n`;
  yield "</testsuites>\n";
}
