import type { Benchmark } from "../benchmark/types.js";
import type { Measurer } from "../measure/measurer.js";
import type { Results } from "../measure/results/results.js";
import type { Sandbox } from "../sandbox/types.js";
import type { Sealing } from "../submissions/sealing.js";
import type { Submissions } from "../submissions/submissions.js";
import type { Clock } from "../support/clock.js";
import type { Project } from "../task/project.js";

/** What reviews are made with. */
export interface ReviewParts {
  project: Project;
  benchmark: Benchmark;
  sandbox: Sandbox;
  measurer: Measurer;
  results: Results;
  submissions: Submissions;
  sealing: Sealing;
  clock: Clock;
}
