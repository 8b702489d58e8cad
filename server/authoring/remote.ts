/** The git remote of a shared library. It is cloned without a checkout, so none of its files is ever on disk. */
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import { LIBRARY_PATH, type LibraryFiles, RunError } from "../loops/index.js";
import { MINUTE_MS } from "../support/clock.js";
import { type Checkout, openCheckout, repository, splitZ } from "../support/git.js";
import { prepareCommit, pushCommit } from "../support/git-commit.js";
import { withTempDir } from "../support/paths.js";
import { runProcess } from "../support/process.js";
import type { AuthoringProject } from "./project.js";
import { NESTED_LIBRARY } from "./update.js";

const TIMEOUT_MS = 5 * MINUTE_MS;

/** A remote that is a path is read from the project's folder. */
export const withClone = <Result>(
  { dir }: AuthoringProject,
  remote: string,
  use: (clone: Checkout) => Promise<Result>,
): Promise<Result> =>
  withTempDir("library", async (folder) => {
    const url = existsSync(resolve(dir, remote)) ? resolve(dir, remote) : remote;
    const args = ["clone", "-q", "--no-checkout", "--", url, "."];
    const { exitCode, stderr } = await repository(folder).tryRun(args, { timeoutMs: TIMEOUT_MS });
    if (exitCode !== 0) throw new RunError("refused", `${remote} could not be cloned: ${stderr.trim()}`);
    return use(await openCheckout(folder));
  });

export interface RemoteLibrary {
  /** The head of its default branch. Null if it has no commit yet. */
  parent: string | null;
  /** What goes before a library path in the repository. */
  prefix: string;
  files: LibraryFiles;
}

export async function readRemote(clone: Checkout): Promise<RemoteLibrary> {
  const parent = (await clone.commitOf("HEAD")) ?? (await clone.commitOf("origin/main"));
  if (!parent) return { parent: null, prefix: "", files: {} };
  const prefix = (await clone.run(["ls-tree", parent, NESTED_LIBRARY])) ? `${NESTED_LIBRARY}/` : "";
  const blobs = splitZ(await clone.run(["ls-tree", "-rz", `${parent}:${prefix}`])).flatMap((entry) => {
    const [, id, path = ""] = /^\d+ blob (\w+)\t(.*)$/.exec(entry) ?? [];
    return LIBRARY_PATH.test(path) ? [{ id, path }] : [];
  });

  const heading = randomUUID(); // git prints it as a line before each file
  const input = blobs.map(({ id }) => `${id}\n`).join("");
  const printed = await clone.run(["cat-file", `--batch=${heading}`], { input });
  const texts = `\n${printed}`.split(`\n${heading}\n`).slice(1);
  const files = blobs.map(({ path }, at) => [path, texts[at]?.replaceAll("\r\n", "\n")]);
  return { parent, prefix, files: Object.fromEntries(files) as LibraryFiles };
}

interface Parcel extends Omit<RemoteLibrary, "files"> {
  branch: string;
  message: string;
  changes: readonly { path: string; after: string }[];
}

/** One commit on `parent`, as a new branch. Its name is a digest of its content, so an existing one is kept. */
export async function pushBranch(
  clone: Checkout,
  { parent, prefix, branch, message, changes }: Parcel,
): Promise<void> {
  if (await clone.commitOf(`origin/${branch}`)) return;
  if (parent) await clone.run(["update-ref", "HEAD", parent]);
  for (const { path, after } of changes) {
    await writeDurably(join(clone.dir, prefix + path), after, after.startsWith("#!") ? 0o755 : 0o644);
  }
  const { sha } = await prepareCommit(clone, { message, paths: changes.map(({ path }) => prefix + path) });
  const { rejection } = await pushCommit(clone, { remote: "origin", branch }, sha);
  if (rejection) throw new RunError("refused", `The remote did not take the branch: ${rejection}`);
}

/** The pull request's address, or why there is none. */
export async function openPullRequest(
  clone: Checkout,
  { env }: AuthoringProject,
  { branch, message }: Parcel,
): Promise<string> {
  const argv = ["gh", "pr", "create", "--head", branch, "--title", message, "--body", ""];
  const opened = await runProcess(argv, { cwd: clone.dir, env, timeoutMs: TIMEOUT_MS }).catch(
    () => undefined,
  );
  if (!opened) return "None was opened, as gh is not installed.";
  return opened.exitCode === 0 ? opened.stdout.trim() : `gh opened none: ${opened.stderr.trim()}`;
}
