/** A validator as the host of the authoring roles: what leaves it goes through the leak gate. */
import { toolbox } from "../api/operation.js";
import { readKey } from "../relay/services/keys.js";
import { factsOf } from "../review/facts.js";
import { publicTextsOf, scanForLeaks } from "../review/leaks/scan.js";
import type { Services } from "../review/services.js";
import { searchTests } from "../review/tools/tests.js";
import { PUBLISHED } from "../submissions/status.js";
import type { Host } from "./host.js";

export const validatorHost = (
  { project, benchmark, submissions }: Services,
  env: NodeJS.ProcessEnv,
): Host => ({
  dir: project.dir,
  env,
  keys: () => Object.entries(project.sheet.services).map(([name, service]) => readKey(name, service, env)),
  hasResult: () => PUBLISHED.some((status) => submissions.countByStatus()[status]),
  hiddenTests: {
    search: toolbox([searchTests], { benchmark, facts: factsOf(() => []) }),
    async scan(text, publicTexts) {
      const task = await project.readTask();
      return scanForLeaks(text, {
        hidden: (await benchmark.snapshot()).tests({ retired: true }),
        publicTexts: [...publicTexts, ...publicTextsOf(task.text, project.examples)],
      });
    },
  },
});
