/** What a worker's own machine needs to repeat a dry run. Each field is picked by name, and all of it is public. */

import { z } from "zod";
import { encodeTest } from "../../../benchmark-store/lines.js";
import { publicSuiteOf } from "../../measure/repository/public.js";
import { hasOnlyScore, scoreCommandOf } from "../../task/settings/score.js";
import { operation } from "../context.js";
import { sharedImageDigest } from "./image.js";

export const localCheckTerms = operation({
  name: "local_check_terms",
  summary: "Get every public example and the settings of a dry run, for `holdout check --local`.",
  access: "worker",
  http: [{ method: "GET", url: "/v1/local-check" }],
  needs: ["project"],
  input: z.strictObject({}),
  output: z.object({
    sheet: z.record(z.string(), z.unknown()).describe("The public part of holdout.yaml."),
    examples: z
      .string()
      .describe("One JSON line for each. Empty where only the owner's harness can run them."),
    suite_plan: z
      .object({
        groups: z.array(z.array(z.string())),
        removed: z.array(z.string()),
        modules: z.array(z.string()),
        env: z.record(z.string(), z.string()),
      })
      .optional()
      .describe("In a repository task, how its public test files are run."),
    graded: z.boolean().describe("False if the owner's own program grades, which stays on the validator."),
    validator_only: z
      .array(z.string())
      .describe("What deliverables get on the validator, and not elsewhere."),
  }),
  run({ project }) {
    const { sheet, examples } = project;
    const suite = publicSuiteOf(project);
    const { benchmark, limits, runtime, services } = sheet;
    const { grader, runner, verifier, tolerance, match, pass, score } = benchmark;
    const graded = typeof grader === "string" && !runner;
    const { mounts, path, devices, env, install_hosts } = runtime;
    const image_digest = sharedImageDigest(project);
    const image = runtime.image && !image_digest ? [runtime.image] : [];
    return {
      sheet: {
        benchmark: {
          tests: "hidden",
          interface: benchmark.interface,
          repository: suite?.terms,
          verifier: verifier && {
            workdir: verifier.workdir,
            artifacts: verifier.artifacts,
            shared: verifier.shared,
          },
          runner: runner && { test: ["false"], port: runner.port, shared: runner.shared },
          ...(graded && { grader, tolerance, match, pass }),
          // It decides which answers are usable. The owner's command is never run there, so it is not named.
          ...(graded &&
            hasOnlyScore(benchmark) && {
              score: { ...score, of: scoreCommandOf(benchmark) ? { command: ["false"] } : score?.of },
            }),
        },
        limits: { ...limits, parallel: null },
        runtime: { install_hosts, image_digest },
      },
      examples: runner ? "" : examples.map(encodeTest).join(""),
      suite_plan: suite?.plan,
      graded,
      validator_only: Object.entries({ image, mounts, path, devices, env, services })
        .filter(([, items]) => Object.keys(items).length > 0)
        .map(([name]) => name),
    };
  },
});
