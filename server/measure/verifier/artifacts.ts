/**
 * What a script leaves behind is untrusted, and is about to lie beside the hidden tests. So the verifier gets
 * a copy with no link that could lead to them. Unless it is `shared`, the copy has no code either, since an
 * interpreter loads much from its working folder unasked: `python -m pytest` would run a `pytest.py`.
 */

import { lstat, rm } from "node:fs/promises";
import { join, posix } from "node:path";
import { SYSTEM_PATH } from "../../sandbox/bubblewrap.js";
import type { Mount } from "../../sandbox/types.js";
import { isWithin } from "../../support/paths.js";
import { runProcess } from "../../support/process.js";
import { isRunnerFile } from "../../task/settings/repository.js";
import { artifactsOf, type VerifierTerms } from "../../task/settings/verifier.js";
import { MeasuringFault } from "../fault.js";

interface LeftFile {
  /** As `find` names it: `f`, `d`, `l` and so on. */
  type: string;
  /** From the artifact's top, and empty for the artifact itself. */
  path: string;
  target: string;
}

const CODE =
  /\.(py[cow]?|pth|egg|so(\.\d+)*|[cm]?[jt]sx?|node|wasm|(ba|z)?sh|rb|p[lm]|php|lua|r|jl|tcl|jar|class|go|rs)$/i;
/** Tools read their settings, and so what to run, from these and from names that start with a dot. */
const SETTINGS = /^(uv\.(toml|lock)|pyvenv\.cfg|pip\.conf|(GNU)?makefile|Gemfile|Rakefile)$|^\./i;
/** Far below the size at which the start of a process's output is dropped. */
const MAX_LISTING_CHARACTERS = 50_000_000;
/** A virtual environment links to the image's own programs. */
const PROGRAM_DIRS = ["/usr", "/bin"];

/** Gives what it printed, or undefined if it failed. None of these follows a link below its arguments. */
async function tool(...argv: string[]): Promise<string | undefined> {
  const { exitCode, stdout, stderr } = await runProcess(argv, { env: { PATH: SYSTEM_PATH, LC_ALL: "C" } });
  if (stderr.includes("No space left on device\n"))
    throw new MeasuringFault("There is no room for the script's artifacts.", stderr, true);
  return exitCode === 0 ? stdout : undefined;
}

/** With `..` only at its start, a link climbs real folders, and then descends by links that are safe too. */
function isSafeLink({ path, target }: LeftFile, allowed: string[]): boolean {
  const names = target.split("/");
  const climbs = names.lastIndexOf("..") + 1;
  if (path === "" || names.slice(0, climbs).some((name) => name !== "..")) return false;
  if (!target.startsWith("/")) return climbs < path.split("/").length;
  return allowed.some((folder) => isWithin(folder, posix.resolve(target)));
}

function isAllowed(file: LeftFile, terms: VerifierTerms): boolean {
  const name = posix.basename(file.path);
  const isCode =
    (file.type !== "d" && CODE.test(name)) || SETTINGS.test(name) || isRunnerFile(file.path || "-");
  if (isCode && !terms.shared) return false;
  if (file.type !== "l") return file.type === "f" || file.type === "d";
  return isSafeLink(file, [...artifactsOf(terms), ...(terms.shared ? PROGRAM_DIRS : [])]);
}

async function forbiddenIn(top: string, terms: VerifierTerms): Promise<LeftFile[] | undefined> {
  const listing = await tool("find", top, "-printf", "%y\\0%P\\0%l\\0");
  if (listing === undefined || listing.length > MAX_LISTING_CHARACTERS) return undefined;
  return [...listing.matchAll(/(.)\0([^\0]*)\0([^\0]*)\0/g)]
    .map(([, type = "", path = "", target = ""]) => ({ type, path, target }))
    .filter((file) => !isAllowed(file, terms));
}

const exists = async (path: string): Promise<boolean> => Boolean(await lstat(path).catch(() => undefined));

/** `from` holds each artifact under its number. Undefined if they cannot be made safe, as with names that are not text. */
export async function copyArtifacts(
  from: string,
  to: string,
  terms: VerifierTerms,
): Promise<Mount[] | undefined> {
  await tool("chmod", "-R", "u+rwX,ug-s", from);
  const mounts: Mount[] = [];
  for (const [index, target] of artifactsOf(terms).entries()) {
    const [original, source] = [join(from, String(index)), join(to, String(index))];
    if (!(await exists(original))) continue;
    if ((await tool("cp", "--archive", "--reflink=auto", original, source)) === undefined) return undefined;
    const isCode = !terms.shared && CODE.test(target) && !(await lstat(source)).isDirectory();
    for (const { path } of isCode ? [{ path: "" }] : ((await forbiddenIn(source, terms)) ?? []))
      await rm(join(source, path), { recursive: true, force: true }).catch(() => {}); // the next look finds it
    if (!(await exists(source))) continue;
    if ((await forbiddenIn(source, terms))?.length !== 0) return undefined;
    const unmarked =
      terms.shared ||
      (await tool("find", source, "-type", "f", "-perm", "/111", "-exec", "chmod", "a-x", "{}", "+")) === "";
    if (!unmarked) return undefined;
    mounts.push({ source, target, writable: true });
  }
  return mounts;
}
