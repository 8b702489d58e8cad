/** `holdout.yaml`: every key, with its default and what it means. */
import { availableParallelism } from "node:os";
import { z } from "zod";
import { OPERATORS } from "../support/compare.js";
import { section } from "../support/yaml.js";
import { GRADER_NAMES, MatchSettings, Tolerance } from "./settings/grading.js";
import { HarnessSettings } from "./settings/harness.js";
import { QUEUE_FIELDS } from "./settings/queue.js";
import { READING_FIELDS } from "./settings/reading.js";
import { RepositorySettings } from "./settings/repository.js";
import { ScoreSettings } from "./settings/score.js";
import { InstallHost, Services } from "./settings/services.js";
import { VerifierSettings } from "./settings/verifier.js";
import { Webhook } from "./settings/webhooks.js";

export const name = z.string().min(1);
export const names = z.preprocess((written) => written ?? [], z.array(name)).prefault([]);
export const argv = z.array(z.string()).min(1);
export const amount = z.number().positive();

const Fields = section({
  id: name.default("id").describe("The field that names a test. Without it, a test's id is its position."),
  input: z
    .union([name, z.array(name).min(1)], "must be a field's name, or a list of them.")
    .default("input")
    .describe("The field that the deliverable is given. Several arrive as one JSON object."),
  expected: name.default("expected").describe("The field that holds the right answer."),
  topic: name.default("topic").describe("The field that names the requirement. Feedback may quote it."),
  files: names.describe(
    "Input fields that hold a file's path, relative to the tests. The deliverable gets a read-only copy under a random name.",
  ),
});

const CommandGrader = z.strictObject({
  command: argv.describe("Reads `{id, input, expected, output}` lines and writes `{id, metrics}` lines."),
  files: names.describe("The files and folders that the command needs beside it."),
});

const Benchmark = z.strictObject({
  tests: name.describe(
    "The hidden tests: .jsonl, .json, .csv or .tsv, each also .gz; .xlsx or .parquet; or a folder of inputs and answers. Under `runner`, name the reference to take them from its report.",
  ),
  fields: Fields.describe(
    "Which field or column holds each part of a test. A table's column may be given by its number, from 1.",
  ),
  ...READING_FIELDS,
  examples: name.nullable().default(null).describe("Public tests, in any of the same formats."),
  private: z
    .union([name, z.number().gt(0).lt(1)], "must be a file of tests, or a share between 0 and 1 such as 0.5.")
    .nullable()
    .default(null)
    .describe(
      "Tests that no review touches, for a contest's final ranking: a file, or a share of `tests` drawn at random. In a repository task, a folder of test files.",
    ),
  source: z.string().nullable().default(null).describe("Where the data came from."),
  revision: z.string().nullable().default(null).describe("The version of that source."),
  split: z.string().nullable().default(null).describe("The part of that source."),
  interface: z
    .enum(["stdio", "jsonl", "runner"])
    .default("stdio")
    .describe("How a deliverable is called: once per test, once per batch, or by your own harness."),
  repository: RepositorySettings.nullable()
    .default(null)
    .describe("For a repository task, whose `tests` names the git checkout."),
  verifier: VerifierSettings.nullable()
    .default(null)
    .describe(
      "For a task whose deliverable is a script that changes `runtime.image`. `tests` names the folder with `test.sh`.",
    ),
  runner: HarnessSettings.nullable().default(null).describe("Your own harness, for `interface: runner`."),
  grader: z
    .union(
      [z.enum(GRADER_NAMES), CommandGrader],
      `must be ${GRADER_NAMES.join(", ")} or { command: [argv], files: [paths] }.`,
    )
    .default("text")
    .describe("How an answer is compared with the expected one: by default `text`, or your own command."),
  tolerance: Tolerance,
  match: MatchSettings,
  pass: section({
    metric: name.default("correct").describe("A metric that the grader reports, or `seconds` under stdio."),
    op: z.enum(OPERATORS).default(">=").describe("How it is compared."),
    threshold: z.number().default(1).describe("What it is compared with."),
  }).describe("When a test passes."),
  score: ScoreSettings.nullable()
    .default(null)
    .describe("One figure over the base layer, such as AUC or a speed-up. By default there is none."),
  inputs: z
    .enum(["hidden", "public"])
    .default("hidden")
    .describe("With `public`, workers get the inputs, and may hand in a file of predictions."),
  own_ids: z
    .boolean()
    .nullable()
    .default(null)
    .describe(
      "With public inputs: whether workers get your ids, or random ones. By default yours, unless they follow the answers.",
    ),
  reference: name
    .nullable()
    .default(null)
    .describe("A folder or zip shaped like a deliverable, trusted to be right. It must pass every test."),
});

export const LIMITS = {
  test_seconds: amount.default(10).describe("The time for one test."),
  startup_seconds: z
    .number()
    .min(0)
    .default(20)
    .describe("jsonl: allowed on top, until a batch's first answer."),
  install_seconds: amount.default(600).describe("The time for a deliverable's `install`."),
  parallel: amount.nullable().default(null).describe("Tests or batches at once. By default, the cores."),
  memory_mb: amount.default(2048).describe("The memory of one sandbox."),
  processes: amount.default(128).describe("The processes and threads of one sandbox."),
  output_mb: amount.default(8).describe("The output of one test, 64 at most."),
  upload_mb: amount.default(2048).describe("The size of a zip."),
  unpacked_mb: amount.default(8192).describe("The size of a zip once unpacked."),
  files: amount.default(20000).describe("The files in a zip."),
  upload_minutes: amount.default(60).describe("How long an upload URL lasts."),
  dry_runs_per_hour: z.number().min(0).default(30).describe("Dry runs per worker in any hour."),
  dry_runs_per_submission: z
    .int()
    .min(0)
    .default(3)
    .describe("Sealed dry runs that each counted submission earns. Unused ones carry over."),
};

const Runtime = section({
  description: z.string().nullable().default(null).describe("What workers are told about this machine."),
  image: name
    .nullable()
    .default(null)
    .describe("The sandbox's root: an OCI layout, a `docker save` archive or a registry reference. Frozen."),
  image_digest: name.nullable().default(null).describe("Written by `init`: the image that it froze."),
  image_hidden: names.describe(
    "Written by `init`: the paths in the image that no sandbox sees. You may add more.",
  ),
  share_image: z
    .boolean()
    .default(false)
    .describe("Lets workers download the image, less those paths, for `check --local`."),
  mounts: names.describe("Host folders, read-only, at the same path: a virtual environment, a model."),
  path: names.describe("Folders put in front of PATH."),
  env: z.record(name, z.string()).default({}).describe("Environment variables."),
  devices: names.describe("Devices passed through, such as a GPU."),
  install_hosts: z
    .array(InstallHost)
    .default([])
    .describe(
      "Hosts that can be reached during `install` only: `host` for ports 80 and 443, or `host:port`.",
    ),
});

export const optimizerUsd = z
  .number()
  .min(0)
  .nullable()
  .default(null)
  .describe(
    "What one run of the trajectory optimizer may cost, with its branches. If unset, it only names problems that recur. 0 turns that off too.",
  );

const Review = section({
  loop: name.default("measured-review").describe("measured-review, submission-review, or your own loop."),
  params: z.record(name, z.unknown()).default({}).describe("The loop's parameters."),
  show_output: z
    .enum(["until_hidden_run", "always", "never"])
    .default("until_hidden_run")
    .describe(
      "When a worker is shown what its code prints. `always` is for workers whom you trust, and `never` for workers who might collude.",
    ),
  concurrency: z
    .int()
    .min(1)
    .nullable()
    .default(null)
    .describe("Reviews at once. By default, one for each worker, up to 16."),
  timeout_minutes: amount.default(1440).describe("The time for a review, less queueing and measuring."),
  claude: argv.default(["claude"]).describe("The command that starts Claude Code."),
  optimizer_usd: optimizerUsd,
});

const Server = section({
  host: name.default("127.0.0.1").describe("The address to listen on."),
  port: z.int().min(0).max(65535).default(8765).describe("The port to listen on; 0 picks a free one."),
  public_url: z
    .url({ protocol: /^https?$/ })
    .overwrite((url) => url.replace(/\/+$/, ""))
    .nullable()
    .default(null)
    .describe("The address that workers use, behind a proxy. It may end in a sub-path."),
  calls_per_minute: z.int().min(1).default(1200).describe("A worker's calls in a minute, `query` aside."),
});

/** The sheet as written. Defaults that depend on the folder or the machine are still null. */
export const SheetFile = z.strictObject({
  name: z.string().nullable().default(null).describe("The project's name. By default, the folder's."),
  task: name.default("task.md").describe("What workers are asked to build. Reread on every fetch."),
  budget: z.int().min(1).default(20).describe("Counted submissions per worker. Frozen."),
  attempts: z
    .int()
    .min(1)
    .default(20)
    .describe("Per worker: invalid uploads, and reviews that its deliverable may have derailed."),
  closes_at: z.iso
    .datetime({ offset: true, error: "must be a time with its zone, such as 2030-06-30T23:59:00Z." })
    .nullable()
    .default(null)
    .describe("When the contest closes for good, such as 2030-06-30T23:59:00Z."),
  assets: names.describe("Public files for workers, such as training data. A folder is served as a zip."),
  after: names.describe(
    "In a collection: the tasks that a worker must finish with before it gets anything of this one.",
  ),
  benchmark: Benchmark.describe("The tests and how they are graded. Frozen."),
  limits: section(LIMITS).describe("What a deliverable may use. Frozen, but can be amended on the record."),
  runtime: Runtime.describe("What every sandbox gets beyond the system's programs."),
  services: Services.default({}).describe(
    "Your APIs that deliverables or graders may call, by name. The provider sees hidden inputs.",
  ),
  review: Review.describe("How submissions are reviewed."),
  server: Server.describe("Where the service listens."),
  queue: section(QUEUE_FIELDS).describe("Measuring on other machines."),
  webhooks: z.array(Webhook).default([]).describe("Where to post signed events."),
});
export type SheetFile = z.output<typeof SheetFile>;

export const completeLimits = (limits: SheetFile["limits"]) => ({
  ...limits,
  parallel: Math.ceil(limits.parallel ?? availableParallelism()),
});

export const completeSheet = (file: SheetFile, folderName: string) => ({
  ...file,
  name: file.name ?? folderName,
  limits: completeLimits(file.limits),
});

/** The sheet with every default filled in. */
export const Sheet = SheetFile.transform((file) => completeSheet(file, "holdout"));
export type Sheet = z.output<typeof Sheet>;
export type Limits = Sheet["limits"];
export type Runtime = Sheet["runtime"];
export type BenchmarkTerms = Sheet["benchmark"];
