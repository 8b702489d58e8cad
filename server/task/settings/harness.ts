import { z } from "zod";

const argv = z.array(z.string()).min(1);

/** `benchmark.runner` in the sheet. */
export const HarnessSettings = z
  .strictObject({
    files: z.array(z.string().min(1)).default([]).describe("The harness's files and folders."),
    setup: argv
      .optional()
      .describe("Runs once when the harness is first needed, and may write beside its files."),
    healthcheck: argv.optional().describe("Runs before each measurement, without the deliverable."),
    smoke: argv
      .optional()
      .describe(
        "Runs with the deliverable before the hidden tests. If it fails, the deliverable is unusable.",
      ),
    test: argv.describe(
      "Reads $HOLDOUT_TESTS, calls $HOLDOUT_CALL, and writes `{id, status, metrics}` lines or JUnit XML to $HOLDOUT_RESULTS.",
    ),
    seconds: z
      .number()
      .positive()
      .optional()
      .describe(
        "The time for one run of `test`. By default, startup_seconds, and test_seconds for each of its tests.",
      ),
    port: z
      .int()
      .min(1024)
      .max(65535)
      .optional()
      .describe("The deliverable is a server on this loopback port, where the harness reaches it."),
    shared: z
      .boolean()
      .default(false)
      .describe(
        "Mounts the deliverable in the harness's sandbox, where it could read the suite or forge results.",
      ),
  })
  .refine(({ port, shared }) => !(port && shared), "takes port or shared, not both.");
export type HarnessSettings = z.output<typeof HarnessSettings>;
