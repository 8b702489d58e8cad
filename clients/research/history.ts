/**
 * Whoever changes a file can change its pin too. So each thing that the protocol settles must still
 * have the value that it was first committed with.
 */
import { canonicalJson } from "../../server/support/digest.js";
import type { Repository } from "../../server/support/git.js";
import { MANIFEST_FILE, type Manifest, parseManifest } from "./manifest.js";
import { documentsOf } from "./rules.js";
import { HISTORY_DIR, type Run } from "./runs.js";

export interface Version {
  commit: string;
  yaml: string;
}

/** Every committed version of the manifests under `path`, oldest first, by the run's path. */
export async function committedVersions(
  repo: Repository,
  path = HISTORY_DIR,
): Promise<Map<string, Version[]>> {
  const versions = new Map<string, Version[]>();
  if (!(await repo.commitOf("HEAD"))) return versions;

  const walk = ["log", "--reverse", "--topo-order", "--full-history", "-m", "--root", "--no-show-signature"];
  const shape = ["--raw", "--no-abbrev", "--no-renames", "--no-follow", "--diff-filter=d", "--format=%H"];
  const changes: { commit: string; blob: string; run: string }[] = [];
  let commit = "";
  for (const line of (await repo.run([...walk, ...shape, "HEAD", "--", path])).split("\n")) {
    const [details = "", file] = line.split("\t");
    if (file === undefined) commit = details || commit;
    else if (file.split("/").slice(3).join("/") === MANIFEST_FILE) {
      changes.push({
        commit,
        blob: details.split(" ")[3] ?? "",
        run: file.slice(0, -MANIFEST_FILE.length - 1),
      });
    }
  }

  // A header that no manifest can contain parts one blob from the next.
  const header = crypto.randomUUID();
  const input = changes.map(({ blob }) => `${blob}\n`).join("");
  const [, ...texts] = (await repo.run(["cat-file", `--batch=${header}`], { input })).split(`${header}\n`);
  changes.forEach(({ commit, run }, at) => {
    versions.set(run, [...(versions.get(run) ?? []), { commit, yaml: texts[at] ?? "" }]);
  });
  return versions;
}

/** What a manifest has settled for good, by name. One without pins predates Holdout, and settles nothing. */
function settledBy(manifest: Manifest): Map<string, string> {
  const { sha256: pins, files, experiment, approval } = manifest;
  const facts: [string, unknown][] = Object.entries(pins).map(([path, hash]) => [
    `the pinned hash of ${path}`,
    hash,
  ]);
  if (facts.length === 0) return new Map();

  facts.push(
    ["run_id", manifest.run_id],
    ["parent_run", manifest.parent_run],
    ["abandoned", manifest.abandoned],
  );
  for (const [key, value] of Object.entries(manifest.provenance)) facts.push([`provenance.${key}`, value]);
  for (const [from, path] of documentsOf(manifest))
    facts.push([`the document saved at ${from}`, pins[path] && path]);
  if (approval.plan_sha256) facts.push(["approval", approval]);
  if (manifest.status === "COMPLETED") facts.push(["status", manifest.status]);
  if (pins[files.raw_results.summary]) {
    const raw = Object.keys(pins).filter((path) => path !== files.analysis && path !== files.critique);
    facts.push(["the list of raw files", [raw.sort(), files.raw_results.artifacts.map(({ path }) => path)]]);
    for (const key of ["code_commit_sha", "command", "exit_code"])
      facts.push([`experiment.${key}`, experiment[key]]);
  }
  return new Map(
    facts.flatMap(([name, value]) => (value || value === 0 ? [[name, canonicalJson(value)]] : [])),
  );
}

function readable({ yaml }: Version): Manifest | undefined {
  try {
    return parseManifest(yaml, MANIFEST_FILE);
  } catch {
    return undefined; // a slip that was put right later settles nothing
  }
}

/** Each settled thing's first value, with the commit that settled it. */
export function firstSettled(versions: Version[]): Map<string, { value: string; commit: string }> {
  const first = new Map<string, { value: string; commit: string }>();
  for (const version of versions.filter(({ yaml }) => yaml.includes("sha256"))) {
    const manifest = readable(version);
    for (const [name, value] of manifest ? settledBy(manifest) : []) {
      if (!first.has(name)) first.set(name, { value, commit: version.commit });
    }
  }
  return first;
}

export function historyProblems({ manifest }: Run, versions: Version[] = []): string[] {
  const now = settledBy(manifest);
  const problems = [...firstSettled(versions)]
    .filter(([name, { value }]) => now.get(name) !== value)
    .map(
      ([name, { commit }]) => `In the manifest, ${name} is not what commit ${commit.slice(0, 12)} settled.`,
    );

  const last = versions.at(-1);
  const committed = last && readable(last)?.status;
  if (committed && committed !== manifest.status) {
    problems.push(`Its status was changed by hand from ${committed} to ${manifest.status}.`);
  }
  return problems;
}
