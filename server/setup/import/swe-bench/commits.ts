/** An instance as two commits, in a clone of its repository that belongs to the collection. */
import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { repository } from "../../../support/git.js";
import { commitTree } from "../../../support/git-commit.js";
import { Refusal } from "../../../support/refusal.js";
import { cannotImport } from "../source.js";
import type { ImportRequest } from "../types.js";
import type { SweBenchInstance } from "./instances.js";

const AUTHOR = { name: "Holdout", email: "holdout@localhost" };

/** A checkout of the owner's, the image's own, or else GitHub's. */
function originOf({ repo }: SweBenchInstance, { repos, source }: ImportRequest, testbed?: string): string {
  const names = [repo, repo.replace("/", "__"), basename(repo), "."];
  const places = [
    ...(repos ? names.map((name) => resolve(repos, name)) : []),
    resolve(dirname(source), repo),
    ...(testbed ? [testbed] : []),
  ];
  const found = places.find((dir) => [".git", "objects"].some((name) => existsSync(join(dir, name))));
  if (found) return found;
  if (repos || !/^[\w.-]+\/[\w.-]+$/.test(repo))
    throw new Refusal("not_found", `There is no clone of ${repo}${repos ? ` in ${repos}` : ""}.`, "");
  return `https://github.com/${repo}.git`;
}

/** An image's checkout belongs to the sandbox's user, and git reads only a `-c` of the serving side's own. */
const fetchFrom = (origin: string): string[] => [
  "fetch",
  "-q",
  "--no-tags",
  "--update-shallow",
  ...(origin.startsWith("/") ? ["--upload-pack=git -c safe.directory=* upload-pack"] : []),
  origin,
];

/** Fetches the commit that an image has checked out, and gives its name in the clone. */
export async function fetchHeadOf(testbed: string, dir: string): Promise<string | undefined> {
  const ref = "refs/images/head";
  const { exitCode } = await repository(dir).tryRun([...fetchFrom(testbed), `+HEAD:${ref}`]);
  return exitCode === 0 ? ref : undefined;
}

/** Gives the fix: the instance's patch and its test patch, on its base commit. */
export async function commitInstance(
  instance: SweBenchInstance,
  dir: string,
  request: ImportRequest,
  testbed?: string,
): Promise<string> {
  const { base_commit, instance_id, repo } = instance;
  const git = repository(dir);
  await mkdir(dir, { recursive: true });
  await git.run(["init", "-q", "--template="]);
  if (!(await git.commitOf(base_commit))) {
    const origin = originOf(instance, request, testbed);
    request.onProgress(`Fetching ${repo} from ${origin}`);
    // It comes with its history, by which `init` puts the tasks in order.
    const one = await git.tryRun([...fetchFrom(origin), `${base_commit}:refs/starts/${base_commit}`]);
    if (one.exitCode !== 0) await git.tryRun([...fetchFrom(origin), "+refs/*:refs/origin/*"]);
    if (!(await git.commitOf(base_commit)))
      throw new Refusal(
        "not_found",
        `${origin} did not give the commit ${base_commit}: ${one.stderr.trim()} Name a clone that has it with --repos.`,
        "",
      );
  }

  const env = { GIT_INDEX_FILE: join(dir, ".git", "import-index") };
  await git.run(["read-tree", base_commit], { env });
  for (const field of ["patch", "test_patch"] as const) {
    const input = instance[field].replace(/(?<=[^\n])$/, "\n");
    const applied =
      input && (await git.tryRun(["apply", "--cached", "--whitespace=nowarn", "-"], { env, input }));
    if (applied && applied.exitCode !== 0)
      throw cannotImport(`Its ${field} does not apply: ${applied.stderr.trim()}`);
  }
  const tree = await git.run(["write-tree"], { env });
  await rm(env.GIT_INDEX_FILE);
  const fix = await commitTree(git, { tree, parent: base_commit, message: instance_id }, AUTHOR);
  await git.run(["update-ref", `refs/fixes/${fix}`, fix]);
  return fix;
}
