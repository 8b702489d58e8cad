import { readOnlyBenchmark } from "../benchmark/benchmark.js";
import type { Verification } from "../benchmark/types.js";
import { openProject } from "../task/project.js";

/** Verifies the benchmark and the frozen files of a project that no server is using. */
export async function verifyAlone(dir: string): Promise<Verification> {
  const project = openProject(dir);
  try {
    return await readOnlyBenchmark(project).verify();
  } finally {
    project.close();
  }
}
