/** What can be told from a repository's files at the commit where a run starts. */
import { z } from "zod";
import { type GitRepository, splitZ } from "../../server/support/git.js";
import { jsonIn } from "../../server/support/json.js";

export interface ProjectFiles {
  files: Set<string>;
  /** The scripts of its package.json. */
  scripts: Record<string, string>;
  makefile: string;
}

export const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];

const Package = z.object({ scripts: z.record(z.string(), z.string()) });

const scriptsOf = (packageJson: string): ProjectFiles["scripts"] =>
  Package.safeParse(jsonIn(packageJson.trim())).data?.scripts ?? {};

export async function readProject(repo: GitRepository, commit: string): Promise<ProjectFiles> {
  const files = new Set(splitZ(await repo.run(["ls-tree", "-r", "-z", "--name-only", commit])));
  const read = async (...names: string[]): Promise<string> => {
    const name = names.find((each) => files.has(each));
    return name ? repo.run(["cat-file", "blob", `${commit}:${name}`]) : "";
  };
  return { files, scripts: scriptsOf(await read("package.json")), makefile: await read(...MAKEFILES) };
}

/** A guess, which the owner must confirm. */
export function detectChecks({ files, scripts, makefile }: ProjectFiles): string[] {
  const isReal = (name: string): boolean =>
    !(scripts[name] ?? "no test specified").includes("no test specified");
  const found = [
    ...["lint", "typecheck", "test"]
      .filter(isReal)
      .map((name) => (name === "test" ? "npm test" : `npm run ${name}`)),
    ...([...files].some((path) => /(^|\/)test_\w*\.py$|_test\.py$/.test(path)) ? ["python3 -m pytest"] : []),
    ...(files.has("Cargo.toml") ? ["cargo test"] : []),
    ...(files.has("go.mod") ? ["go test ./..."] : []),
  ];
  const target = /^(test|check) *:(?!=)/m.exec(makefile)?.[1];
  return found.length === 0 && target ? [`make ${target}`] : found;
}
