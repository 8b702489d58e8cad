/** A verdict as JUnit XML. It holds only what the worker was told: a case for the total and one per topic. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf, Refusal } from "../../../server/support/refusal.js";
import type { Submission } from "../../sdk/index.js";
import { describeSubmission } from "./describe.js";

interface Case {
  classname: string;
  name: string;
  failure?: string;
  output?: string;
}

export function junitOf(submission: Submission | undefined, shortfall: string | undefined): string {
  const cases: Case[] = [
    {
      classname: "holdout",
      name: "total",
      failure: shortfall,
      output: submission && describeSubmission(submission),
    },
    ...(submission?.resolved === undefined
      ? []
      : [
          {
            classname: "holdout",
            name: "resolved",
            failure: submission.resolved ? undefined : "Not resolved.",
          },
        ]),
    ...(submission?.topics ?? []).map(({ topic, failing }) => ({
      classname: "holdout.topics",
      name: topic,
      failure: failing === "none" ? undefined : `Failing tests in this topic: ${failing}.`,
    })),
  ];
  const counts = `tests="${cases.length}" failures="${cases.filter((each) => each.failure).length}" errors="0"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${counts}>`,
    `  <testsuite name="holdout" ${counts}>`,
    ...cases.map((each) => `    ${caseXml(each)}`),
    "  </testsuite>",
    "</testsuites>\n",
  ].join("\n");
}

const caseXml = ({ classname, name, failure, output }: Case): string =>
  [
    `<testcase classname="${classname}" name="${escaped(name)}">`,
    failure && `<failure message="${escaped(failure)}"/>`,
    output && `<system-out>${escaped(output)}</system-out>`,
    "</testcase>",
  ].join("");

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

/** XML has no way at all to write most control characters. */
const escaped = (text: string): string =>
  text.replace(/[&<>"\uFFFE\uFFFF]|[^\P{Cc}\n\t]/gu, (character) => ENTITIES[character] ?? "\uFFFD");

export function writeReport(file: string, xml: string): void {
  try {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, xml);
  } catch (error) {
    throw new Refusal(
      "bad_input",
      `${file} cannot be written: ${messageOf(error)}`,
      "Give --junit another path.",
    );
  }
}
