/** Runs Maven, or any command that writes JUnit XML to `$HOLDOUT_RESULTS`, and reads its report. */
import { posix } from "node:path";
import { type Entry, readReport } from "../../harness/report.js";
import type { RunSuite, SuiteResult, SuiteRun } from "../types.js";
import { withToolchain } from "./toolchain.js";
import { textIn } from "./tree.js";

/** The code can write to the report, so the work that it causes is bounded. */
const MAX_SEARCHES = 5000;
const MAX_DEPTH = 30;

const REPORTS = "-path '*/surefire-reports/TEST-*.xml'";
const MAVEN = `find . ${REPORTS} -delete
"$@" -Dmaven.test.failure.ignore=true
mkdir "$HOLDOUT_RESULTS" && find . ${REPORTS} -exec cp --parents -t "$HOLDOUT_RESULTS" {} +`;

export const runJunitSuite: RunSuite = async (run) => {
  const fileOf = await fileFinder(run);
  return withToolchain(run, async ({ start, resultsDir }) => {
    const command = run.framework === "maven" ? ["sh", "-c", MAVEN, "sh", ...run.command] : run.command;
    const { exitCode, log } = await start(command, { logStdout: true }).ended;
    const { entries } = await readReport(resultsDir, "report", exitCode !== 0);
    return { results: resultsOf(entries, fileOf), log };
  });
};

/** Of several cases with one id, one that did not pass stands. */
export function resultsOf(entries: readonly Entry[], fileOf: (entry: Entry) => string): SuiteResult[] {
  const results = new Map<string, SuiteResult>();
  for (const entry of entries) {
    const id = `${fileOf(entry)}::${entry.shortId ?? entry.id}`;
    if ((results.get(id)?.status ?? "passed") === "passed")
      results.set(id, { id, status: entry.status, message: entry.trace || undefined });
  }
  return [...results.values()];
}

const dotted = (path: string): string => path.replace(/\.\w+$/, "").replaceAll("/", ".");

/**
 * A case's file is the one that the report names, or else the one that its class is named after, or else
 * the first that holds its name, or else the first of all.
 */
async function fileFinder({ tree, files }: SuiteRun): Promise<(entry: Entry) => string> {
  const sources = await Promise.all(files.map((file) => textIn(tree, file)));
  const byEnding = new Map<string, string>();
  for (const file of files.toReversed()) {
    const parts = dotted(file).split(".");
    for (const at of parts.keys()) byEnding.set(parts.slice(at).join("."), file);
  }
  const prefixesOf = (parts: string[]): string[] =>
    parts.map((_, at) => parts.slice(0, parts.length - at).join("."));
  const suffixesOf = (parts: string[]): string[] => parts.map((_, at) => parts.slice(at).join("."));
  let searchesLeft = MAX_SEARCHES;

  return ({ fullId = "", shortId = "", name = "", topic = "" }) => {
    const named = posix.normalize(fullId.slice(0, -shortId.length - 2) || ".");
    const candidates = [
      ...suffixesOf(dotted(named).split(".", MAX_DEPTH)),
      ...prefixesOf(topic.split(/[.$/]/, MAX_DEPTH)),
    ];
    const holder = (): string | undefined =>
      searchesLeft-- > 0 ? files[sources.findIndex((text) => text.includes(name))] : undefined;
    return candidates.map((each) => byEnding.get(each)).find(Boolean) ?? holder() ?? (files[0] as string);
  };
}
