/** What a run's files must satisfy in each state. `history.ts` adds the checks against git history. */
import { filesUnder, hashOf } from "./files.js";
import { type Manifest, RAW_DIR } from "./manifest.js";
import type { ResearchRun } from "./runs.js";
import { hasReached, type ResearchState } from "./states.js";

/** Each document, with the state from which it is saved and may no longer change. */
export const documentsOf = ({ files }: Manifest): [ResearchState, string][] => [
  ["PLAN_READY", files.plan],
  ["RESULTS_READY", files.raw_results.summary],
  ["ANALYZED", files.analysis],
  ["CRITIQUED", files.critique],
];

const savedDocuments = (manifest: Manifest): string[] =>
  documentsOf(manifest).flatMap(([from, path]) => (hasReached(manifest.status, from) ? [path] : []));

const listedArtifacts = ({ files, status }: Manifest): string[] =>
  hasReached(status, "RESULTS_READY") ? files.raw_results.artifacts.map(({ path }) => path) : [];

/** The files that are final in the run's state, and so are pinned. */
export function savedFiles({ dir, manifest }: ResearchRun): string[] {
  const raw = hasReached(manifest.status, "RESULTS_READY") ? [RAW_DIR, ...listedArtifacts(manifest)] : [];
  return [...new Set([...savedDocuments(manifest), ...raw.flatMap((path) => filesUnder(dir, path))])];
}

export interface Author {
  /** The name that they gave. */
  author: string;
  /** The identity of their token, on a server that requires one. */
  identity?: string;
}

const plainName = (name: string): string =>
  name
    .normalize("NFKC")
    .replace(/[\s\p{Cf}]/gu, "")
    .toLowerCase();

/** Anyone can type another name, so names count only when an identity is missing. */
export function isAnalyst({ provenance }: Manifest, { author, identity }: Author): boolean {
  if (identity && provenance.analysis_identity) return identity === provenance.analysis_identity;
  return plainName(author) === plainName(provenance.analysis_author ?? "");
}

async function fileProblems(run: ResearchRun): Promise<string[]> {
  const { dir, manifest } = run;
  const problems = new Set<string>();
  for (const path of [...savedDocuments(manifest), ...listedArtifacts(manifest)]) {
    if (filesUnder(dir, path).length === 0) problems.add(`${path} is missing.`);
  }
  for (const [path, pinned] of Object.entries(manifest.sha256)) {
    const hash = await hashOf(dir, path);
    if (hash !== pinned) problems.add(`${path} ${hash ? "has changed since it was saved" : "is missing"}.`);
  }
  const unpinned = manifest.enforced_by ? savedFiles(run).filter((path) => !manifest.sha256[path]) : [];
  return [
    ...problems,
    ...unpinned.map((path) => `${path} was added outside the protocol: it has no pinned hash.`),
  ];
}

function wasMovedBack(manifest: Manifest): boolean {
  const { status, approval, abandoned, sha256: pins } = manifest;
  if (status === "ABANDONED") return false;
  const isSavedEarly = documentsOf(manifest).some(([from, path]) => pins[path] && !hasReached(status, from));
  return Boolean(abandoned || isSavedEarly || (approval.plan_sha256 && !hasReached(status, "PLAN_APPROVED")));
}

function lacksApproval({ status, approval, enforced_by, files, sha256: pins }: Manifest): boolean {
  if (!enforced_by) return status === "PLAN_APPROVED" && approval.plan_approved === false;
  return (
    hasReached(status, "PLAN_APPROVED") &&
    !(approval.plan_sha256 && approval.plan_sha256 === pins[files.plan])
  );
}

function manifestProblems(manifest: Manifest): string[] {
  const { status, provenance } = manifest;
  const reached = (milestone: ResearchState): boolean => hasReached(status, milestone);
  const critic = {
    author: provenance.critique_author ?? "",
    identity: provenance.critique_identity ?? undefined,
  };
  const rules: [broken: boolean, problem: string][] = [
    [status === "ABANDONED" && !manifest.abandoned?.reason, "It is abandoned without a reason."],
    [wasMovedBack(manifest), `Its status was moved back to ${status}.`],
    [lacksApproval(manifest), "No approval names its plan's digest."],
    [reached("ANALYZED") && !provenance.analysis_author, "Its analysis has no author."],
    [reached("CRITIQUED") && !critic.author, "Its critique has no author."],
    [reached("CRITIQUED") && isAnalyst(manifest, critic), "Its critic is its analyst."],
    [reached("COMPLETED") && listedArtifacts(manifest).length === 0, "It lists no raw artifact."],
  ];
  return rules.filter(([broken]) => broken).map(([, problem]) => problem);
}

export const problemsOf = async (run: ResearchRun): Promise<string[]> => [
  ...manifestProblems(run.manifest),
  ...(await fileProblems(run)),
];
