/**
 * Whoever edits a file can also edit its pin, the hash in the manifest. So each field that the protocol
 * makes final must still have the value that it was first committed with.
 */
import { canonicalJson } from "../../server/support/digest.js";
import type { GitRepository } from "../../server/support/git.js";
import { MANIFEST_FILE, type Manifest, parseManifest } from "./manifest.js";
import { documentsOf } from "./rules.js";
import { HISTORY_DIR, type ResearchRun } from "./runs.js";

export interface Version {
  commit: string;
  yaml: string;
}

/** Every committed version of the manifests under `path`, oldest first, by the run's path. */
export async function committedVersions(
  repo: GitRepository,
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

  // A random header, which no manifest can contain, separates the blobs.
  const header = crypto.randomUUID();
  const input = changes.map(({ blob }) => `${blob}\n`).join("");
  const [, ...texts] = (await repo.run(["cat-file", `--batch=${header}`], { input })).split(`${header}\n`);
  changes.forEach(({ commit, run }, at) => {
    versions.set(run, [...(versions.get(run) ?? []), { commit, yaml: texts[at] ?? "" }]);
  });
  return versions;
}

type Facts = Record<string, unknown>;

const named = (prefix: string, facts: Facts): Facts =>
  Object.fromEntries(Object.entries(facts).map(([name, value]) => [prefix + name, value]));

function settledByResults({ sha256: pins, files, experiment }: Manifest): Facts {
  if (!pins[files.raw_results.summary]) return {};
  const raw = Object.keys(pins).filter((path) => path !== files.analysis && path !== files.critique);
  const { code_commit_sha, command, exit_code } = experiment;
  return {
    "the list of raw files": [raw.sort(), files.raw_results.artifacts.map(({ path }) => path)],
    ...named("experiment.", { code_commit_sha, command, exit_code }),
  };
}

/** A manifest may name who is expected to write a document. That is settled only once it is written. */
function settledProvenance({ sha256: pins, files, provenance }: Manifest): Facts {
  const documents = { raw_: files.raw_results.summary, analysis_: files.analysis, critique_: files.critique };
  const isAhead = (key: string): boolean =>
    Object.entries(documents).some(([prefix, path]) => key.startsWith(prefix) && !pins[path]);
  return Object.fromEntries(Object.entries(provenance).filter(([key]) => !isAhead(key)));
}

/** The fields that are final in this manifest, by name. A manifest from before Holdout has none. */
function settledBy(manifest: Manifest | undefined): Map<string, string> {
  if (!manifest?.enforced_by) return new Map();
  const { sha256: pins, enforced_by, run_id, parent_run, abandoned, approval, status } = manifest;
  const saved = documentsOf(manifest).filter(([, path]) => pins[path]);
  const facts = Object.entries({
    ...named("the pinned hash of ", pins),
    ...named("the document saved at ", Object.fromEntries(saved)),
    ...named("provenance.", settledProvenance(manifest)),
    ...settledByResults(manifest),
    enforced_by,
    run_id,
    parent_run,
    abandoned,
    approval: approval.plan_sha256 ? approval : null,
    status: status === "COMPLETED" ? status : null,
  });
  const given = facts.filter(([, value]) => (value ?? "") !== "");
  return new Map(given.map(([name, value]) => [name, canonicalJson(value)]));
}

function readable({ yaml }: Version): Manifest | undefined {
  try {
    return parseManifest(yaml, MANIFEST_FILE);
  } catch {
    return undefined; // a version that cannot be parsed makes nothing final
  }
}

export const wasEnforced = (versions: Version[]): boolean =>
  versions.some((version) => readable(version)?.enforced_by);

export function historyProblems({ manifest, yaml }: ResearchRun, versions: Version[] = []): string[] {
  const now = settledBy(manifest);
  const settled = new Set<string>();
  const problems: string[] = [];
  let committed: Manifest | undefined;
  for (const version of versions) {
    committed = version.yaml.trimEnd() === yaml.trimEnd() ? manifest : readable(version);
    for (const [name, value] of settledBy(committed)) {
      if (!settled.has(name) && now.get(name) !== value) {
        problems.push(`In the manifest, ${name} is not what commit ${version.commit.slice(0, 12)} settled.`);
      }
      settled.add(name);
    }
  }
  if (committed && committed.status !== manifest.status) {
    problems.push(`Its status was changed by hand from ${committed.status} to ${manifest.status}.`);
  }
  return problems;
}
