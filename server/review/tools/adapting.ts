/** For the adapter-writer: the public examples, and sandboxes that hold the deliverable and no hidden test. */
import { z } from "zod";
import { APP_DIR, writingLimits } from "../../measure/batch/batch.js";
import { PACKAGES_DIR } from "../../measure/install.js";
import { nextCursor, pageFields, TEXT_PAGE_CHARACTERS } from "../../support/paging.js";
import { truncate } from "../../support/text.js";
import { showExample } from "../briefing/examples.js";
import { AdapterSchema } from "../facts.js";
import { BRIEF, describeExamples, describeFailure, tryExamples } from "../feedback/examples.js";
import { pageStream, tool } from "./tool.js";

const examples = tool({
  name: "list_examples",
  summary: "The public examples, each with its input and the expected answer.",
  input: z.object({ cursor: pageFields.cursor }),
  output: z.object({
    items: z.array(z.object({ input: z.string(), expected: z.string() })),
    next_cursor: nextCursor,
  }),
  run: ({ project }, { cursor }) => pageStream(project.examples.map(showExample), cursor),
});

const shell = tool({
  name: "shell",
  summary: "Run an sh command in a sandbox, in a writable copy of the deliverable at /app.",
  description:
    "The copy keeps your changes from one command to the next, but is thrown away afterwards: only your adapter lasts. Gives the end of what the command printed.",
  input: z.object({
    command: z
      .string()
      .min(1)
      .max(20_000)
      .regex(/^[^\0]*$/),
    stdin: z.string().default(""),
  }),
  output: z.object({ outcome: z.string(), exit_code: z.int().nullable(), output: z.string() }),
  async run({ workbench, sandbox, project, signal }, { command, stdin }) {
    const { limits } = project.sheet;
    const { outcome, exitCode, log } = await sandbox.run({
      command,
      input: stdin,
      cwd: APP_DIR,
      packagesDir: PACKAGES_DIR,
      mounts: [{ source: await workbench.playground(), target: APP_DIR, writable: true }],
      limits: writingLimits(limits, limits.install_seconds),
      access: { as: "install" },
      logStdout: true,
      signal,
    });
    return { outcome, exit_code: exitCode, output: log };
  },
});

const attempt = tool({
  name: "try_adapter",
  summary:
    "Install a fresh copy of the deliverable with this adapter, and run the public examples as real tests are run.",
  input: AdapterSchema,
  output: z.object({ report: z.string() }),
  async run(review, adapter) {
    const install = await review.measurer.install(
      { ...review.workbench.deliverable, adapter },
      review.signal,
    );
    if (!install.ok) return { report: truncate(describeFailure(install), TEXT_PAGE_CHARACTERS) };
    const trial = await tryExamples(review, install, review.signal).finally(() => install.dispose());
    return { report: `It installs.\n\n${describeExamples(trial, BRIEF)}` };
  },
});

export const adaptingTools = [examples, shell, attempt];
