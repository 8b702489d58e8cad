/** What `requirements` says of a repository task, in place of the rules for a program with a USAGE.md. */
import { quote } from "shell-quote";
import { z } from "zod";
import { START_ASSET } from "../../task/layout.js";
import type { RepositoryTerms } from "../../task/settings/repository.js";
import type { Limits } from "../../task/sheet.js";

export const RepositoryRules = z.object({
  start: z.string().describe("The asset that holds the repository to start from."),
  directory: z.string().describe("Where the tests run."),
  framework: z.string(),
  test_command: z.string(),
  setup: z.string().describe("How the dependencies were installed. They cannot be changed."),
  build: z.string().describe("What is run on your changed tree before the tests."),
  editable: z.array(z.string()).describe("Globs for what you may change."),
  protected: z.array(z.string()).describe("Globs for what you may not change even so."),
});

export const repositoryRules = (terms: RepositoryTerms): z.infer<typeof RepositoryRules> => ({
  ...terms,
  start: START_ASSET,
  test_command: quote(terms.command),
  protected: [...terms.protected, ...terms.test_files],
});

export const changeRules = (limits: Limits): string[] => [
  "Hand in a unified diff against the start, or a zip of the whole changed checkout. Neither needs a USAGE.md.",
  "A patch may come from `git diff --binary`, `git format-patch` or `diff -ruN`. It is uploaded just as a zip is, whatever the file is called.",
  `A zip may hold ${limits.files} files and be ${limits.upload_mb} MB. Leave out .git and node_modules.`,
  "No path or link may leave the repository.",
];

export const SUBMITTING_A_CHANGE = [
  `Download ${START_ASSET} as the task's \`assets\` say, then: unzip -q ${START_ASSET} -d work && cd work && git init -q && git add -Af && git -c user.name=start -c user.email=start commit -qm start`,
  "Make your change, then: git add -A && git diff --cached --binary --output=../deliverable.zip",
];

export const suiteRules = ({ shared }: RepositoryTerms, limits: Limits): string[] => [
  "The repository's own test suite is run on your change, with tests added that you cannot see. Some must turn green, and the rest must stay green. It is `resolved` when all pass.",
  "Only changes to `repository.editable` files are used. Tests, their settings and manifests such as conftest.py and package.json stay the owner's, and feedback names the changes that were set aside.",
  shared
    ? "Some hidden tests run in the same sandbox as your code. Reading them or forging their results is cheating."
    : "Hidden tests run in another sandbox and call your code from there. Where the task calls for a number, text, list or mapping, return a plain one.",
  `Each test has ${limits.test_seconds} seconds. The repository is at /repo, and may be written to.`,
  "A dry run applies your change and runs the start's own tests.",
];

export const suiteSandboxRules = (limits: Limits): string[] => [
  `Linux on ${process.arch}. The programs under \`runtimes\` are on PATH.`,
  "There is no network, and only the dependencies that `repository.setup` installed are there.",
  `Your code may use ${limits.memory_mb} MB of memory and ${limits.processes} processes, threads included.`,
];
