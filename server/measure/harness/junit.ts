/**
 * JUnit XML, as pytest, jest-junit, Maven, GoogleTest, CTest and Node's test runner write it. The format has
 * no standard, and a case with no children passes, so each writer's way to say otherwise is looked for.
 */
import { XMLParser } from "fast-xml-parser";
import { STATUS_PROPERTY } from "./aids/aids.js";

export interface JunitCase {
  /** `classname::name`. Tests in two files may share it. */
  id: string;
  name: string;
  /** Where the writer says it. */
  file: string | undefined;
  /** Its class, or else its suite. */
  group: string | undefined;
  status: "passed" | "failed" | "skipped";
  seconds: number;
  /** The gist, then the trace, because only the start of it may be shown. */
  message: string;
}

/** Attributes are text under `@name`, and child elements are lists. */
interface Element {
  [name: string]: string | (Element | string)[] | undefined;
}

const parser = new XMLParser({
  ignoreAttributes: false,
  attributeNamePrefix: "@",
  parseTagValue: false,
  htmlEntities: true, // which is also what turns on `&#10;`
  isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
});

const children = (element: Element, name: string): Element[] =>
  [element[name] ?? []].flat().map((child) => (typeof child === "string" ? { "#text": child } : child));

const textOf = (element: Element | undefined, name: string): string =>
  typeof element?.[name] === "string" ? element[name] : "";

const FAILED = new Set(["fail", "failed", "error"]);
const NOT_RUN = new Set(["notrun", "disabled", "skipped", "suppressed", "pending", "todo"]);
/** The case that jest-junit makes up when a file fails outside its tests, as in `afterAll`. */
const JEST_FILE_FAILURE = /^ ?Test execution failure: /;

/** What the suites around a case say of it. */
interface Surroundings {
  /** Their names, outermost first. */
  suites: string[];
  file?: string;
  /** A failure of a suite itself, such as its hook's. It fails every case inside. */
  failure?: Element;
}

/**
 * Gives no cases for XML that is not well formed, as when its writer was killed, or that defines entities.
 * `runFailed` says that the command which wrote it did not exit with 0.
 */
export function readJunit(xml: string, runFailed = false): JunitCase[] {
  if (xml.split("<testsuite", 1)[0]?.includes("<!DOCTYPE")) return [];
  try {
    const cases = casesIn(parser.parse(xml, true) as Element, { suites: [] });
    return hidesFailure(xml, cases, runFailed) ? cases.map(failedIfNested) : cases;
  } catch {
    return [];
  }
}

/** Node's own reporter drops the failure of a test that has subtests, and of a suite's hook. */
function hidesFailure(xml: string, cases: JunitCase[], runFailed: boolean): boolean {
  const isNodes = /<!-- fail \d+ -->\s*<!-- cancelled /.test(xml.slice(-1000));
  return isNodes && runFailed && !cases.some(({ status }) => status === "failed");
}

const HIDDEN_FAILURE = "A hook, or a test with subtests, failed. Node's own report does not say which.";

const failedIfNested = (test: JunitCase): JunitCase =>
  test.group && test.status === "passed" ? { ...test, status: "failed", message: HIDDEN_FAILURE } : test;

const failureIn = (element: Element): Element | undefined =>
  children(element, "failure")[0] ?? children(element, "error")[0];

function casesIn(parent: Element, outer: Surroundings): JunitCase[] {
  // After an interrupt, pytest writes a case with no name for the test that it was running.
  const own = children(parent, "testcase").filter((each) => textOf(each, "@name") !== "");
  const madeUp = own.find((each) => JEST_FILE_FAILURE.test(textOf(each, "@name")));
  const around = {
    suites: outer.suites,
    file: textOf(parent, "@file") || textOf(parent, "@filepath") || outer.file,
    failure: outer.failure ?? failureIn(parent) ?? (madeUp && failureIn(madeUp)),
  };
  const tests = own.filter((each) => each !== madeUp);
  const todo = uncounted(parent, tests);
  return [
    ...tests.map((each) => caseOf(each, around, todo.has(each))),
    ...children(parent, "testsuites").flatMap((each) => casesIn(each, around)),
    ...children(parent, "testsuite").flatMap((each) =>
      casesIn(each, { ...around, suites: [...around.suites, textOf(each, "@name")] }),
    ),
  ];
}

/** jest-junit writes a `todo` as a pass that took no time, and leaves it out of its suite's count. */
function uncounted(suite: Element, tests: Element[]): Set<Element> {
  const excess = tests.length - Number.parseInt(textOf(suite, "@tests"), 10);
  const instant = tests.filter(
    (each) =>
      textOf(each, "@time") === "0" &&
      textOf(each, "@classname") === textOf(each, "@name") &&
      !(failureIn(each) || each.skipped),
  );
  return new Set(instant.length === excess ? instant : []);
}

function statusOf(element: Element): JunitCase["status"] {
  const said = [
    textOf(element, "@status"),
    textOf(element, "@result"),
    ...children(element, "properties")
      .flatMap((each) => children(each, "property"))
      .filter((each) => textOf(each, "@name") === STATUS_PROPERTY)
      .map((each) => textOf(each, "@value")),
  ].map((word) => word.toLowerCase());
  const [skipped] = children(element, "skipped");
  // Node runs a `todo`, and its failure is expected.
  if (textOf(skipped, "@type") === "todo") return "skipped";
  if (failureIn(element) || said.some((word) => FAILED.has(word))) return "failed";
  return skipped || said.some((word) => NOT_RUN.has(word)) ? "skipped" : "passed";
}

function caseOf(element: Element, { suites, file, failure }: Surroundings, isTodo: boolean): JunitCase {
  const [name, written] = [textOf(element, "@name"), textOf(element, "@classname")];
  // Node's test runner calls every class "test", so only their suites tell two tests of one name apart.
  const classname = written === "test" && suites[0] !== "pytest" ? suites.join("::") : written;
  // jest-junit repeats the test's whole title as its class.
  const hasClass = classname !== "" && classname !== name;
  const status = isTodo ? "skipped" : statusOf(element);
  const reason = failureIn(element) ?? children(element, "skipped")[0] ?? failure;
  return {
    id: hasClass ? `${classname}::${name}` : name,
    name,
    file: textOf(element, "@file") || file,
    group: hasClass ? classname : suites.at(-1) || undefined,
    status: failure && status === "passed" ? "failed" : status,
    seconds: Number.parseFloat(textOf(element, "@time")),
    message: `${textOf(reason, "@message")}\n\n${textOf(reason, "#text")}`.trim(),
  };
}
