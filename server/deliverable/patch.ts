/** Applies a stranger's unified diff. git does the work, in a sandbox, and this tells it how to read the paths. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Command, Sandbox } from "../sandbox/types.js";
import { MB } from "../support/bytes.js";
import { leadsOut } from "../support/paths.js";
import { quoted, truncate } from "../support/text.js";
import { brokenRule } from "./rules.js";

const MAX_PATCH_MB = 64;

const MAX_STRIPPED_FOLDERS = 16;
const HOW_TO_MAKE_ONE = "Make it at the top of the start, with `git add -A && git diff --cached --binary`.";
const HEADERS = /^--- ([^\t\r\n]+).*\r?\n\+\+\+ ([^\t\r\n]+)/gm;

interface Target extends Pick<Command, "limits" | "signal"> {
  sandbox: Sandbox;
  /** A copy of the start, which the sandbox may write to. */
  dir: string;
}

export function requirePatchSize(bytes: number): void {
  if (bytes <= MAX_PATCH_MB * MB) return;
  throw brokenRule(
    `The upload is not a zip, and a patch may be ${MAX_PATCH_MB} MB at most.`,
    "Zip the checkout instead.",
  );
}

/** An empty patch changes nothing. One that does not apply is refused, with the hunk. */
export async function applyPatch(bytes: Buffer, { sandbox, dir, ...bounds }: Target): Promise<void> {
  // One character for each byte, so that files in any encoding go through unchanged.
  const text = bytes
    .toString("latin1")
    .replace(/^\xEF\xBB\xBF/, "")
    .replace(/(?<=[^\n])$/, "\n");
  if (!text.trim()) return;
  requireDiff(text);
  const strip = foldersToStrip(text, dir);
  const apply = (patch: string, ...options: string[]) =>
    sandbox.run({
      ...bounds,
      command: ["git", "apply", `-p${strip}`, "--whitespace=nowarn", ...options, "-"],
      cwd: "/tree",
      mounts: [{ source: dir, target: "/tree", writable: true }],
      input: Buffer.from(patch, "latin1"),
    });

  // git never ends its own lines in CRLF, so an editor or a shell has rewritten such a patch.
  const patch = /^(@@ |diff ).*\r\n/m.test(text) ? text.replaceAll("\r\n", "\n") : text;
  const exact = await apply(patch);
  if (exact.exitCode === 0) return;
  if (exact.exitCode === 127) throw new Error("git is not installed where a sandbox can run it.");
  if ((await apply(patch, "--ignore-whitespace")).exitCode === 0) return;
  const why = truncate(exact.log.trim(), 2000) || `git passed its limit (${exact.outcome}).`;
  throw brokenRule(
    `The patch does not apply to the start.\n\n${why}\n${failedHunk(patch, exact.log)}\n`,
    HOW_TO_MAKE_ONE,
  );
}

function requireDiff(text: string): void {
  if (text.startsWith("\xFF\xFE"))
    throw brokenRule(
      "The patch is UTF-16 text, as PowerShell's > writes it.",
      "Write it with `git diff --output=FILE`.",
    );
  if (!/^(diff --git |\+\+\+ )/m.test(text))
    throw brokenRule(
      "The upload is neither a zip nor a unified diff.",
      `Hand in a zip of the checkout, or a patch. ${HOW_TO_MAKE_ONE}`,
    );
}

/** `a/` and `b/` are usual, but `diff -u` writes whatever paths it was given. */
function foldersToStrip(text: string, dir: string): number {
  const files = [...text.matchAll(HEADERS)].map(([, from = "", to = ""]) =>
    [to, from]
      .filter((path) => path !== "/dev/null")
      .map((path) => path.replace(/^"|"?\s*$/g, "").split("/")),
  );
  const staysInside = (names: string[]): boolean => names[0] !== "" && !leadsOut(names.join("/"));
  const isThere = (names: string[]): boolean =>
    names.length > 0 && staysInside(names) && existsSync(join(dir, ...names));
  const deeper = Array.from({ length: MAX_STRIPPED_FOLDERS - 1 }, (_, at) => at + 2);
  const levels = /^diff --git "?a\//m.test(text) ? [] : [1, 0, ...deeper];
  const paths = files.flat();
  const found = levels.find((level) => paths.some((names) => isThere(names.slice(level))));

  const outside = files.map(([names = []]) => names).find((names) => !staysInside(names.slice(found ?? 0)));
  if (outside)
    throw brokenRule(`The path ${quoted(outside.join("/"))} leaves the repository.`, HOW_TO_MAKE_ONE);
  return found ?? (paths.every(([first = ""]) => /^[ab]$/.test(first)) ? 1 : 0);
}

function failedHunk(patch: string, log: string): string {
  const [, file, line] = /patch failed: (.+):(\d+)$/m.exec(log) ?? [];
  if (!file) return "";
  const section = patch
    .split(/^(?=--- )/m)
    .find((part) => part.startsWith("--- ") && part.split("\n", 2).join().includes(file));
  const hunk = section?.split(/^(?=@@ |diff )/m).find((part) => new RegExp(`^@@ -${line}\\b`).test(part));
  return hunk ? `\n${truncate(Buffer.from(hunk, "latin1").toString(), 4000)}` : "";
}
