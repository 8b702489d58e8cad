/** The authoring roles on a validator: what leaves the project goes through the leak gate. */
import type { AuthoringProject } from "../authoring/project.js";
import { toolbox } from "../protocol/operation.js";
import { readKey } from "../relay/services/keys.js";
import { PUBLISHED } from "../submissions/status.js";
import { factsOf } from "./facts.js";
import { scanOutsideReview } from "./leaks/gate.js";
import type { ReviewParts } from "./parts.js";
import { searchTests } from "./tools/tests.js";

export const validatorAuthoring = (
  { project, benchmark, submissions }: ReviewParts,
  env: NodeJS.ProcessEnv,
): Omit<AuthoringProject, "dir" | "env"> => ({
  keys: () => Object.entries(project.sheet.services).map(([name, service]) => readKey(name, service, env)),
  hasResult: () => PUBLISHED.some((status) => submissions.countByStatus()[status]),
  hiddenTests: {
    search: toolbox([searchTests], { project, benchmark, facts: factsOf(() => []) }),
    scan: (text, publicTexts) => scanOutsideReview({ project, benchmark }, text, publicTexts),
  },
});
