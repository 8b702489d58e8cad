/** JUnit XML, as pytest, jest-junit, Maven and Node's test runner write it. */
import { XMLParser } from "fast-xml-parser";

export interface JunitCase {
  /** What Holdout calls it. */
  id: string;
  name: string;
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

/** Gives no cases for XML that is not well formed, as when its writer was killed, or that defines entities. */
export function readJunit(xml: string): JunitCase[] {
  if (xml.split("<testsuite", 1)[0]?.includes("<!DOCTYPE")) return [];
  try {
    return casesIn(parser.parse(xml, true) as Element);
  } catch {
    return [];
  }
}

/** `suites` names the suites around them, outermost first. */
function casesIn(parent: Element, suites: string[] = []): JunitCase[] {
  return [
    ...children(parent, "testcase").map((each) => caseOf(each, suites)),
    ...children(parent, "testsuites").flatMap((each) => casesIn(each, suites)),
    ...children(parent, "testsuite").flatMap((each) => casesIn(each, [...suites, textOf(each, "@name")])),
  ];
}

function caseOf(element: Element, suites: string[]): JunitCase {
  const [name, written] = [textOf(element, "@name"), textOf(element, "@classname")];
  // Node's test runner calls every class "test", so only their suites tell two tests of one name apart.
  const classname = written === "test" && suites[0] !== "pytest" ? suites.join("::") : written;
  // jest-junit repeats the test's whole title as its class.
  const hasClass = classname !== "" && classname !== name;
  const [failure] = [...children(element, "failure"), ...children(element, "error")];
  const [skipped] = children(element, "skipped");
  const reason = failure ?? skipped;
  return {
    id: hasClass ? `${classname}::${name}` : name,
    name,
    group: hasClass ? classname : suites.at(-1) || undefined,
    status: failure ? "failed" : skipped ? "skipped" : "passed",
    seconds: Number.parseFloat(textOf(element, "@time")),
    message: `${textOf(reason, "@message")}\n\n${textOf(reason, "#text")}`.trim(),
  };
}
