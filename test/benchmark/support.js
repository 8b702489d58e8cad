import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { createAudit } from "#server/audit/audit.js";
import { createBenchmark } from "#server/benchmark/benchmark.js";
import { openProject } from "#server/task/project.js";

export const gitdirOf = (dir) => join(dir, ".holdout/benchmark.git");

/** Stock git, on a project's benchmark. */
export const git = (dir, ...args) =>
  execFileSync(
    "git",
    ["--git-dir", gitdirOf(dir), "-c", "user.name=t", "-c", "user.email=t@example.com", ...args],
    {
      encoding: "utf8",
      stdio: "pipe",
      env: { PATH: process.env.PATH },
    },
  ).trim();

export function openBenchmark(dir) {
  const project = openProject(dir);
  const audit = createAudit({ db: project.db, clock: Date.now });
  return {
    ...createBenchmark({ project, audit, clock: Date.now, findPublic: async () => new Set() }),
    audit,
    close: () => project.close(),
  };
}

/** A layer as the admin API takes it, with one test for each input. */
export const layerOf = (...inputs) => ({
  problem: "Longer words",
  method: "By rule",
  tests: inputs.map((input) => ({
    id: input,
    input,
    expected: input.toUpperCase(),
    derived_from: ["base:1"],
    variation: "longer",
  })),
});

/** The same, as `benchmark.addLayer` takes it. */
export const newLayer = (...inputs) => ({
  ...layerOf(),
  tests: layerOf(...inputs).tests.map((test) => ({
    ...test,
    input: JSON.stringify(test.input),
    expected: JSON.stringify(test.expected),
  })),
});
