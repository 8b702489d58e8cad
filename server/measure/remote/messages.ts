/** All that crosses the queue. Only a `measurement` and its reply, which are encrypted, can hold a test's id or its expected answer. */
import { z } from "zod";
import type { RelayedSettings } from "../../relay/relayed-sandbox.js";
import type { FoundRuntime, Sandbox } from "../../sandbox/types.js";
import { VERSION } from "../../support/package.js";
import type { Sheet } from "../../task/sheet.js";
import type { Batch, BatchResult } from "../batch/batch.js";
import { NO_ANSWERS } from "../outcome.js";
import type { PublicSuite } from "../repository/public.js";
import { StoredResult } from "../results/schemas.js";
import type { Adapter } from "../types.js";
import type { FileManifest } from "./frozen-files.js";

/** What a validator asks of its runners. */
export interface RunnerTerms {
  /** Tells apart two projects that were given the same queue. */
  project: string;
  sandbox: RelayedSettings;
  parallel: number;
  system: FoundRuntime[];
}

export interface RunnerJob {
  /** The digest of the terms that it must run under. */
  terms: string;
  /** Which start of the validator waits for the reply. */
  validator: string;
  deliverable: { sha256: string; bytes: number; adapter?: Adapter };
  batch: Batch;
  /** In a repository task, whose batch is of public tests. */
  suite?: PublicSuite & { files: FileManifest };
  /** For a task of a collection whose runtime is not the one in the terms. */
  ownSandbox?: { settings: RelayedSettings; system: FoundRuntime[] };
  /** For a trusted runner. Its batch is then empty. */
  measurement?: MeasurementJob;
  /** After this long, the runner takes another job beside it. */
  holdMs?: number;
}

export interface MeasurementJob {
  task: { sheet: Sheet; sandbox: NonNullable<RunnerJob["ownSandbox"]>; files: FileManifest };
  /** From `packTests`. */
  tests: string;
  stopIfUnusable?: boolean;
  worker?: string;
}

const Bytes = z
  .object({ base64: z.string() })
  .transform(({ base64 }): Buffer => Buffer.from(base64, "base64"));

export const RunnerReply = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("done"),
    result: z.object({
      outputs: z.array(z.union([z.string(), z.null(), Bytes])),
      failure: z.enum(NO_ANSWERS),
      ending: StoredResult.shape.ending,
      stderr: z.string(),
      seconds: z.number().optional(),
      first: z.object({ at: z.int().min(0), seconds: z.number() }).optional(),
    }) satisfies z.ZodType<BatchResult>,
  }),
  z.object({ kind: z.literal("measured"), packed: z.string() }),
  z.object({ kind: z.enum(["needs_zip", "needs_files", "lost"]) }),
  z.object({ kind: z.enum(["install_failed", "fault"]), message: z.string(), log: z.string() }),
]);
export type RunnerReply = z.output<typeof RunnerReply>;

export const RepliedTo = z.object({ job: z.string(), reply: RunnerReply });

/** JSON in which bytes are base64. The replacer works a level up, before Buffer's own `toJSON` lists each byte. */
export const encode = (message: RunnerJob | { job: string; reply: RunnerReply }): string =>
  JSON.stringify(message, (_key, value: unknown) => {
    if (Array.isArray(value)) return value.map(withBase64);
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withBase64(item)]));
  });

const withBase64 = (value: unknown): unknown =>
  Buffer.isBuffer(value) ? { base64: value.toString("base64") } : value;

export function decodeJob(json: string): RunnerJob {
  const job = JSON.parse(json) as RunnerJob;
  const inputs = z.array(z.union([z.string(), Bytes])).parse(job.batch.inputs);
  const files = z.record(z.string(), Bytes).parse(job.batch.files);
  return { ...job, batch: { ...job.batch, inputs, files } };
}

/** What could make the same deliverable give other answers on another machine. */
export const systemOf = async (sandbox: Sandbox): Promise<FoundRuntime[]> => [
  { name: "holdout", version: VERSION },
  { name: "processor", version: process.arch },
  ...(await sandbox.probe()),
];

export function systemDifferences(here: FoundRuntime[], validator: FoundRuntime[]): string[] {
  const versionIn = (system: FoundRuntime[], name: string): string =>
    system.find((runtime) => runtime.name === name)?.version ?? "missing";
  return [...new Set([...validator, ...here].map(({ name }) => name))]
    .filter((name) => versionIn(here, name) !== versionIn(validator, name))
    .map(
      (name) => `${name} is ${versionIn(here, name)} here and ${versionIn(validator, name)} on the validator`,
    );
}
