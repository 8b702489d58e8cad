/** `library update`. It reads and writes only loops, scripts, roles and skills, and needs no network. */
import { existsSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { writeDurably } from "../../benchmark-store/durable-file.js";
import {
  type Baseline,
  filesForSide,
  type LibraryFiles,
  libraryDirOf,
  readBaseline,
  readLibrary,
  SHIPPED_LIBRARY,
  shippedLibrary,
  writeBaseline,
} from "../loops/index.js";
import { VERSION } from "../support/package.js";
import { Refusal } from "../support/refusal.js";
import { defectsOf } from "./defects.js";
import { textAt } from "./install.js";
import { CONFLICT_SUFFIX, groupsOf, mergeGroup, type Versions } from "./merge.js";

export interface FileUpdate {
  path: string;
  /** `unresolved`: an earlier conflict holds it back. */
  action: "added" | "updated" | "merged" | "removed" | "conflict" | "unresolved";
  /** For a file that merged cleanly but would fail its check: the defect. */
  defect?: string;
  text?: string;
}

/** Where a repository keeps its library: as Holdout's own does, or at its top. */
export const NESTED_LIBRARY = "server/library";

export async function updateLibrary(
  projectDir: string,
  { from, dryRun }: { from?: string; dryRun?: boolean },
): Promise<Omit<FileUpdate, "text">[]> {
  const dir = libraryDirOf(projectDir);
  const earlier: Baseline = readBaseline(dir) ?? { side: "framework", version: VERSION, files: {} };
  const shared = from === undefined ? earlier.shared : relative(projectDir, from) || ".";
  const sources = [SHIPPED_LIBRARY, ...(shared ? [sharedLibrary(resolve(projectDir, shared))] : [])];
  const library = Object.assign(
    {},
    ...sources.map((source) => filesForSide(source, earlier.side)),
  ) as LibraryFiles;
  const paths = Object.keys({ ...earlier.files, ...library });
  const project = Object.fromEntries(
    paths.map((path) => [path, textAt(join(dir, path))]).filter(([, text]) => text !== null),
  ) as LibraryFiles;

  const updates = await planUpdates(dir, { project, baseline: earlier.files, library });
  if (!dryRun) {
    for (const update of updates) await apply(dir, update, sources);
    // Last, so that an update cut short is finished by the next.
    const files = { ...library };
    for (const { path } of updates.filter(({ action }) => action === "unresolved")) {
      if (earlier.files[path] === undefined) delete files[path];
      else files[path] = earlier.files[path];
    }
    await writeBaseline(dir, { side: earlier.side, version: VERSION, shared, files });
  }
  return updates.map(({ text: _text, ...update }) => update);
}

function sharedLibrary(checkout: string): string {
  const holdsOne = (dir: string): boolean =>
    ["loops", "agents", "skills"].some((each) => existsSync(join(dir, each)));
  const found = [join(checkout, NESTED_LIBRARY), checkout].find(holdsOne);
  if (found) return found;
  const hint =
    'Name a checkout of the shared library with --from, or take "shared" out of .claude/library.json.';
  throw new Refusal("not_found", `${checkout} holds no loops/, agents/ or skills/.`, hint);
}

export const hasConflict = (dir: string, path: string): boolean =>
  existsSync(join(dir, path + CONFLICT_SUFFIX));

async function planUpdates(dir: string, versions: Versions): Promise<FileUpdate[]> {
  const { project, baseline, library } = versions;
  const present = readLibrary(dir).files;
  const whole = { ...library, ...present };
  const updates: FileUpdate[] = [];
  const unchecked: FileUpdate[][] = [];

  for (const group of groupsOf(Object.keys({ ...baseline, ...library }))) {
    if (group.some((path) => hasConflict(dir, path))) {
      updates.push(...group.map((path): FileUpdate => ({ path, action: "unresolved" })));
    } else if (group.some((path) => library[path] !== baseline[path])) {
      const { files, clean } = await mergeGroup(group, versions);
      const changed = group
        .filter((path) => files[path] !== project[path])
        .map(
          (path): FileUpdate => ({
            path,
            text: files[path],
            action: clean ? actionOf(path, files, versions) : "conflict",
          }),
        );
      if (clean) Object.assign(whole, files);
      if (clean && changed.some(({ path, text }) => text && text !== shippedLibrary().files[path]))
        unchecked.push(changed);
      updates.push(...changed);
    }
  }

  // Edits to different lines can still break a loop between them, and a shared library may hold anything.
  for (const group of unchecked) {
    const defect = await newDefect(group, whole, present);
    if (defect) for (const update of group) Object.assign(update, { action: "conflict", defect });
  }
  return updates;
}

async function newDefect(
  group: FileUpdate[],
  after: LibraryFiles,
  before: LibraryFiles,
): Promise<string | undefined> {
  const defectsIn = (library: LibraryFiles): Promise<string[]> =>
    defectsOf(
      library,
      Object.fromEntries(
        Object.entries(library).filter(([path]) => group.some((update) => update.path === path)),
      ),
    );
  const defects = await defectsIn(after);
  const known = defects.length > 0 ? await defectsIn(before) : [];
  return defects.find((defect) => !known.includes(defect));
}

function actionOf(path: string, merged: LibraryFiles, { project, library }: Versions): FileUpdate["action"] {
  if (!(path in merged)) return "removed";
  if (!(path in project)) return "added";
  return merged[path] === library[path] ? "updated" : "merged";
}

async function apply(dir: string, { path, action, text = "" }: FileUpdate, sources: string[]): Promise<void> {
  if (action === "unresolved") return;
  const target = join(dir, path);
  if (action === "removed") return rm(target);
  const original = [...sources, dir].map((each) => join(each, path)).findLast((each) => existsSync(each));
  const mode = original ? statSync(original).mode | 0o600 : undefined;
  await writeDurably(action === "conflict" ? target + CONFLICT_SUFFIX : target, text, mode);
}
