/** Which files use which, guessed from their text in a way that works for any language. */
import { posix } from "node:path";
import { type GitRepository, splitZ } from "../../server/support/git.js";

const literal = (text: string): string => text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");

/** The files of `commit` that import `path` or give its file name. Prose does not count. */
export async function usersOf(repo: GitRepository, commit: string, path: string): Promise<string[]> {
  const { base, name, dir } = posix.parse(path);
  const module = /^(__init__|index|mod)$/.test(name) && dir ? posix.basename(dir) : name;
  const imported = `(import|require|from|include|use|mod)[^[:alnum:]_](.*[^[:alnum:]_])?${literal(module)}`;
  const patterns = ["-e", imported, "-e", literal(base)];
  const { stdout } = await repo.tryRun(["grep", "-lzIwE", "--no-color", ...patterns, commit, "--"]);
  return splitZ(stdout)
    .map((found) => found.slice(commit.length + 1))
    .filter((user) => user !== path && !/\.(md|rst|txt|ya?ml|toml|cfg|ini)$|(^|\/)\.\w+$/.test(user));
}

const MEASURING_NAME = /(^|[/_.-])(bench\w*|tim(er|ing)|measure|scor(er|ing)|harness|helpers?)[_.-][^/]*$/i;

/** The files that only the metric's scripts use, and whose names say that they do the measuring. */
export async function helpersOfMetric(
  repo: GitRepository,
  commit: string,
  files: Iterable<string>,
  scripts: readonly string[],
): Promise<string[]> {
  const helpers: string[] = [];
  for (const path of scripts.length > 0 ? [...files].filter((each) => MEASURING_NAME.test(each)) : []) {
    const users = await usersOf(repo, commit, path);
    if (users.length > 0 && users.every((user) => scripts.includes(user))) helpers.push(path);
  }
  return helpers;
}
