/**
 * Pairs a folder's inputs with its answers, by their paths. A test's id is its path without what marks
 * the side, so `1.in`, `1.in.txt`, `input/input1.txt`, `1_input.txt` and `1/input.txt` are all test 1.
 */
import { readdirSync, statSync } from "node:fs";
import { join, posix, sep } from "node:path";
import { isSystemFile } from "../../support/paths.js";
import { badTest } from "./rows.js";

type Side = "input" | "expected";

export type FilePair = Partial<Record<Side, string>>;

const MARK = "(?<input>inputs?|in)|outputs?|out|expected(?:[-_]output)?|answers?|ans";
const SIDE_FOLDER = new RegExp(`^(?:${MARK})$`, "i");
const SIDE_NAMES = [
  new RegExp(`^(?<id>.+)\\.(?:${MARK})(?:\\.txt)?$`, "is"),
  new RegExp(`^(?:${MARK})[-_.]?(?<id>\\d[\\w-]*)?(?:\\.txt)?$`, "i"),
  new RegExp(`^(?<id>.+?)[-_](?:${MARK})(?:\\.txt)?$`, "is"),
];

const sideOf = (match: RegExpExecArray): Side => (match.groups?.input ? "input" : "expected");

/** `others` are the files that belong to no test. Paths are from `dir`, in natural order. */
export function pairFiles(dir: string): { pairs: Map<string, FilePair>; others: string[] } {
  const paths = readdirSync(dir, { recursive: true, encoding: "utf8" })
    .filter((path) => !path.split(sep).some((name) => isSystemFile(name) || /^\.(git.*|holdout)$/.test(name)))
    .filter((path) => !statSync(join(dir, path), { throwIfNoEntry: false })?.isDirectory())
    .map((path) => path.replaceAll(sep, "/"))
    .sort(new Intl.Collator("en", { numeric: true }).compare);
  const isThere = new Set(paths);
  const sideFolders = findSideFolders(paths);

  function placeOf(path: string): { id: string; side: Side } | undefined {
    if (/(^|\/)\./.test(path)) return undefined;
    if (isThere.has(`${path}.a`)) return { id: path, side: "input" };
    if (path.endsWith(".a") && isThere.has(path.slice(0, -2)))
      return { id: path.slice(0, -2), side: "expected" };

    const folders = path.split("/");
    const name = folders.pop() as string;
    const at = folders.findLastIndex((_, index) => sideFolders.has(folders.slice(0, index + 1).join("/")));
    const [sideFolder] = at < 0 ? [] : folders.splice(at, 1);
    const inFolder = SIDE_FOLDER.exec(sideFolder ?? "");
    const byName = SIDE_NAMES.map((pattern) => pattern.exec(name)).find(Boolean);
    const marked = inFolder ?? byName;
    if (!marked || (!byName && isDocument(name))) return undefined;
    const stem = byName ? (byName.groups?.id ?? "") : posix.parse(name).name;
    return { id: [...folders, stem].filter(Boolean).join("/") || "1", side: sideOf(marked) };
  }

  const pairs = new Map<string, FilePair>();
  const others: string[] = [];
  for (const path of paths) {
    const place = placeOf(path);
    if (!place) {
      others.push(path);
      continue;
    }
    const { id, side } = place;
    const pair = pairs.get(id) ?? {};
    if (pair[side])
      throw badTest(join(dir, path), `${pair[side]} is also the ${side} of test ${id}`, "Keep one.");
    pairs.set(id, { ...pair, [side]: path });
  }
  return { pairs, others };
}

/** Whether a file is of a kind that lies beside tests to describe them. */
export const isDocument = (path: string): boolean =>
  /(^|\/)(readme|licen[cs]e|notice)[^/]*$|\.(md|ya?ml|desc|hint|pdf)$/i.test(path);

/** The folders such as `input` that have one such as `output` beside them, and those too. */
function findSideFolders(paths: string[]): Set<string> {
  const found = new Map<string, { parent: string; side: Side }>();
  for (const folder of new Set(paths.map((path) => posix.dirname(path)))) {
    for (let each = folder; each !== "."; each = posix.dirname(each)) {
      const match = SIDE_FOLDER.exec(posix.basename(each));
      if (match) found.set(each, { parent: posix.dirname(each), side: sideOf(match) });
    }
  }
  const sides = new Set([...found.values()].map(({ parent, side }) => `${side} ${parent}`));
  const isPaired = (parent: string): boolean =>
    sides.has(`input ${parent}`) && sides.has(`expected ${parent}`);
  return new Set([...found].filter(([, { parent }]) => isPaired(parent)).map(([folder]) => folder));
}
