/** What another machine needs to run a repository's public tests. Each field is picked by name, and none is secret. */
import { readFileSync } from "node:fs";
import type { Project } from "../../task/project.js";
import { type RepositoryTerms, repositoryOf } from "../../task/settings/repository.js";
import type { FrozenPlan } from "./frozen.js";
import { pathOfTest } from "./tests.js";

export interface PublicSuite {
  terms: RepositoryTerms;
  plan: FrozenPlan;
}

export function publicSuiteOf({
  sheet,
  examples,
  repository,
}: Pick<Project, "sheet" | "examples" | "repository">): PublicSuite | undefined {
  const terms = repositoryOf(sheet.benchmark);
  if (!terms) return undefined;
  const { directory, framework, command, setup, build, test_files, editable, shared } = terms;
  const { groups, modules, env } = JSON.parse(readFileSync(repository.plan, "utf8")) as FrozenPlan;
  const files = new Set(examples.map(pathOfTest));
  const withheld = { start: "HEAD", fix: null, hidden: null, listed: null };
  return {
    terms: {
      ...withheld,
      directory,
      framework,
      command,
      setup,
      build,
      test_files,
      editable,
      protected: terms.protected,
      shared,
    },
    plan: {
      groups: groups.map((group) => group.filter((file) => files.has(file))),
      removed: [],
      modules,
      env,
    },
  };
}
