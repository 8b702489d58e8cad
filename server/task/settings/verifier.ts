/** `benchmark.verifier` in the sheet: a task whose deliverable is a script, judged by what it leaves behind. */
import { posix } from "node:path";
import { z } from "zod";
import { isWithin } from "../../support/paths.js";
import { InstallHost } from "./services.js";

/** Where a sandbox has the deliverable's files, the verifier's, and its reports. These are Harbor's names. */
export const SOLUTION_DIR = "/solution";
export const TESTS_DIR = "/tests";
export const REPORTS_DIR = "/logs/verifier";

const RESERVED = [SOLUTION_DIR, TESTS_DIR, REPORTS_DIR, "/dev", "/proc", "/run", "/sys"];

const imagePath = z
  .string()
  .startsWith("/", "must be an absolute path.")
  .overwrite((path) => posix.resolve("/", path))
  .refine(
    (path) => !RESERVED.some((own) => isWithin(own, path) || isWithin(path, own)),
    `must be apart from ${RESERVED.join(", ")}.`,
  );

export const VerifierSettings = z.strictObject({
  workdir: imagePath
    .optional()
    .describe("Where the script and the verifier start. By default the image's WORKDIR, or /app."),
  artifacts: z
    .array(imagePath)
    .default([])
    .describe("The files and folders that the verifier receives. By default, `workdir`."),
  env: z.record(z.string().min(1), z.string()).default({}).describe("The verifier's own variables."),
  download_hosts: z
    .array(InstallHost)
    .default([])
    .describe("Hosts that `test.sh` can reach once, at `init`. What it downloads is frozen."),
  shared: z
    .boolean()
    .optional()
    .describe(
      "Whether the verifier also receives code, which could read it or forge a reward. Found by `init`.",
    ),
});
export type VerifierSettings = z.output<typeof VerifierSettings>;

/** The settings once `init` has found the rest. */
export type VerifierTerms = Required<VerifierSettings>;

export const verifierOf = (terms: { verifier: VerifierSettings | null }): VerifierTerms | null =>
  terms.verifier as VerifierTerms | null;

/** None is inside another. */
export function artifactsOf({ artifacts, workdir }: Pick<VerifierTerms, "artifacts" | "workdir">): string[] {
  const paths = [...new Set(artifacts.length > 0 ? artifacts : [workdir])];
  return paths.filter((path) => !paths.some((other) => other !== path && isWithin(other, path)));
}
