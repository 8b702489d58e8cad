/** What each state promises of a run as it stands. `history.ts` adds what only git can tell. */
import { filesUnder, hashOf } from "./files.js";
import { type Manifest, RAW_DIR } from "./manifest.js";
import type { Run } from "./runs.js";
import { hasReached, type Status } from "./states.js";

/** Each document, with the state from which it is saved and may no longer change. */
export const documentsOf = ({ files }: Manifest): [Status, string][] => [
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
export function savedFiles({ dir, manifest }: Run): string[] {
  const raw = hasReached(manifest.status, "RESULTS_READY") ? [RAW_DIR, ...listedArtifacts(manifest)] : [];
  return [...new Set([...savedDocuments(manifest), ...raw.flatMap((path) => filesUnder(dir, path))])];
}

export interface Author {
  /** The name that they gave. */
  author: string;
  /** Who the server found them to be, where it asks. */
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

async function fileProblems(run: Run): Promise<string[]> {
  const { dir, manifest } = run;
  const problems = new Set<string>();
  for (const path of [...savedDocuments(manifest), ...listedArtifacts(manifest)]) {
    if (filesUnder(dir, path).length === 0) problems.add(`${path} is missing.`);
  }
  const pins = Object.entries(manifest.sha256);
  for (const [path, pinned] of pins) {
    const hash = await hashOf(dir, path);
    if (hash !== pinned) problems.add(`${path} ${hash ? "has changed since it was saved" : "is missing"}.`);
  }
  const unpinned = pins.length > 0 ? savedFiles(run).filter((path) => !manifest.sha256[path]) : [];
  return [
    ...problems,
    ...unpinned.map((path) => `${path} was added outside the protocol: it has no pinned hash.`),
  ];
}

function manifestProblems(manifest: Manifest): string[] {
  const { status, approval, provenance, sha256: pins, files } = manifest;
  const reached = (milestone: Status): boolean => hasReached(status, milestone);
  const critic = {
    author: provenance.critique_author ?? "",
    identity: provenance.critique_identity ?? undefined,
  };
  const planPin = pins[files.plan];
  const movedBack =
    documentsOf(manifest).some(([from, path]) => pins[path] && !reached(from)) ||
    (approval.plan_sha256 && !reached("PLAN_APPROVED")) ||
    manifest.abandoned;
  return [
    status === "ABANDONED" && !manifest.abandoned?.reason && "It is abandoned without a reason.",
    status !== "ABANDONED" && movedBack && `Its status was moved back to ${status}.`,
    reached("PLAN_APPROVED") &&
      planPin &&
      approval.plan_sha256 !== planPin &&
      "No approval names its plan's digest.",
    reached("ANALYZED") && !provenance.analysis_author && "Its analysis has no author.",
    reached("CRITIQUED") && !critic.author && "Its critique has no author.",
    reached("CRITIQUED") && isAnalyst(manifest, critic) && "Its critic is its analyst.",
    reached("COMPLETED") && listedArtifacts(manifest).length === 0 && "It lists no raw artifact.",
  ].filter((problem) => typeof problem === "string" && problem !== "") as string[];
}

export const problemsOf = async (run: Run): Promise<string[]> => [
  ...manifestProblems(run.manifest),
  ...(await fileProblems(run)),
];
