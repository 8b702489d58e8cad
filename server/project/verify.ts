import { createAudit } from "../audit/audit.js";
import { createBenchmark } from "../benchmark/benchmark.js";
import type { Verification } from "../benchmark/types.js";
import { openProject } from "./project.js";

/** Verifies the benchmark and the frozen files of a project that no server is using. */
export async function verifyAlone(dir: string): Promise<Verification> {
  const project = openProject(dir);
  try {
    const audit = createAudit({ db: project.db, clock: Date.now });
    return await createBenchmark({ project, audit, clock: Date.now, askReference: async () => [] }).verify();
  } finally {
    project.close();
  }
}
