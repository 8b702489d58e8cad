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

function casesIn(suite: Element): JunitCase[] {
  const inner = [...children(suite, "testsuites"), ...children(suite, "testsuite")];
  return [...children(suite, "testcase").map((each) => caseOf(each, suite)), ...inner.flatMap(casesIn)];
}

function caseOf(element: Element, suite: Element): JunitCase {
  const [name, classname] = [textOf(element, "@name"), textOf(element, "@classname")];
  // jest-junit repeats the test's whole title as its class.
  const hasClass = classname !== "" && classname !== name;
  const [failure] = [...children(element, "failure"), ...children(element, "error")];
  const [skipped] = children(element, "skipped");
  const reason = failure ?? skipped;
  return {
    id: hasClass ? `${classname}::${name}` : name,
    name,
    group: hasClass ? classname : textOf(suite, "@name") || undefined,
    status: failure ? "failed" : skipped ? "skipped" : "passed",
    seconds: Number.parseFloat(textOf(element, "@time")),
    message: textOf(reason, "#text") || textOf(reason, "@message"),
  };
}
