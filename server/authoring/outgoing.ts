/** What a project has changed, laid onto the shared library as it is now so that nobody's work is undone. */
import { join } from "node:path";
import {
  fileWithSide,
  type LibraryFiles,
  libraryDirOf,
  libraryPaths,
  RunError,
  readBaseline,
  readLibrary,
  readSource,
} from "../loops/index.js";
import { splitFrontMatter } from "../support/yaml.js";
import { defectsOf } from "./defects.js";
import { type FileChange, textAt } from "./install.js";
import { groupsOf, mergeGroup } from "./merge.js";
import { hasConflict } from "./update.js";

export interface Outgoing {
  changes: FileChange[];
  /** Why each of the other changed files stays. */
  withheld: string[];
}

/** A skill that names no side is the owner's own, for Claude Code, and no part of the library. */
function projectFiles(dir: string): LibraryFiles {
  const namesSide = (path: string): boolean =>
    /^side:/m.test(splitFrontMatter(textAt(join(dir, fileWithSide(path))) ?? "").yaml);
  const skills = libraryPaths(dir).filter((path) => path.startsWith("skills/") && namesSide(path));
  return {
    ...readLibrary(dir).files,
    ...Object.fromEntries(skills.map((path) => [path, readSource(join(dir, path))])),
  };
}

/** With `only`, just those files and their partners. A deletion is never sent. */
export async function outgoingOf(
  projectDir: string,
  remote: LibraryFiles,
  only: readonly string[],
): Promise<Outgoing> {
  const dir = libraryDirOf(projectDir);
  const baseline = readBaseline(dir)?.files ?? {};
  const project = projectFiles(dir);
  const unknown = only.find((path) => !(path in project));
  if (unknown)
    throw new RunError("refused", `.claude/${unknown} is no loop, script, role or file of a skill.`);

  const library = { ...baseline, ...remote };
  const withheld: string[] = [];
  const candidates: LibraryFiles[] = [];
  for (const group of groupsOf(Object.keys(project))) {
    if (group.every((path) => project[path] === baseline[path])) continue;
    if (only.length > 0 && !group.some((path) => only.includes(path))) continue;
    const { files, clean } = await mergeGroup(group, { project, baseline, library });
    if (clean && !group.some((path) => hasConflict(dir, path))) candidates.push(files);
    else
      withheld.push(
        `${group[0]} conflicts with the library. Run \`holdout library update --from CHECKOUT\`.`,
      );
  }

  const sound = await soundOf(library, candidates, withheld);
  const changes = sound
    .flatMap((files) => Object.entries(files))
    .map(([path, after]) => ({ path, before: remote[path] ?? null, after }))
    .filter(({ before, after }) => before !== after);
  return { changes, withheld };
}

/** Withholding one group may break another that needs it, so the rest are checked again. */
async function soundOf(
  library: LibraryFiles,
  groups: LibraryFiles[],
  withheld: string[],
): Promise<LibraryFiles[]> {
  const whole = Object.assign({}, library, ...groups) as LibraryFiles;
  const sound: LibraryFiles[] = [];
  for (const files of groups) {
    const [defect] = await defectsOf(whole, files);
    if (defect) withheld.push(`${Object.keys(files)[0]} fails its check. ${defect}`);
    else sound.push(files);
  }
  return sound.length === groups.length ? sound : soundOf(library, sound, withheld);
}
