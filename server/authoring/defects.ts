/** What keeps files from joining a library, whether they were drafted, merged or are to be sent. */
import { basename, extname } from "node:path";
import { type CheckOptions, type LibraryFiles, libraryOf, pathOf } from "../loops/index.js";
import { checkLoop, lackingSections } from "../loops/runtime.js";
import { Refusal } from "../support/refusal.js";

export const nameOf = (path: string): string => basename(path, extname(path));

export const isRole = (path: string): boolean => path.startsWith("agents/");

export const isLoop = (path: string): boolean => /^(loops|workflows)\//.test(path);

/** The owner cannot approve what a terminal does not show. */
export const UNSEEN = /[^\P{C}\n\t]|\p{Variation_Selector}/u;

export const unseenIn = (files: LibraryFiles): string[] =>
  Object.entries(files).flatMap(([path, text]) => {
    const line = text.split("\n").findIndex((each) => UNSEEN.test(each)) + 1;
    return line > 0 ? [`${path}:${line} holds an invisible or control character.`] : [];
  });

/** Checks `files` as they would lie over `library`: their roles, their loops, and the loops that use those roles. */
export async function defectsOf(
  library: LibraryFiles,
  files: LibraryFiles,
  options?: CheckOptions,
): Promise<string[]> {
  const joined = libraryOf({ ...library, ...files });
  const paths = Object.keys(files);
  const roles = paths.filter(isRole).map(nameOf);
  const usesOne = (loop: string): boolean =>
    (joined.files[pathOf("script", loop)] ?? "").split(/["'`]/).some((text) => roles.includes(text));
  const loopDefects = async (loop: string): Promise<string[]> =>
    (await checkLoop(joined, loop, options)).defects.map(({ message }) => message);
  const loops = new Set([...paths.filter(isLoop).map(nameOf), ...joined.names("loop").filter(usesOne)]);

  const defects: string[] = [];
  for (const role of roles) defects.push(...(await orRefusal(() => lackingSections(joined.role(role)))));
  for (const loop of loops) defects.push(...(await orRefusal(() => loopDefects(loop))));
  return [...new Set(defects)];
}

/** The defects that `check` gives, or its refusal as one. */
export async function orRefusal(check: () => string[] | Promise<string[]>): Promise<string[]> {
  try {
    return await check();
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return [`${error.message} ${error.hint}`];
  }
}
