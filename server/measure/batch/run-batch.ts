/** Starts a deliverable once, in a fresh sandbox. The local pool and the runners both come here. */

import { isUtf8 } from "node:buffer";
import { randomBytes } from "node:crypto";
import { StringDecoder } from "node:string_decoder";
import { type JsonText, textValue, type Value, valueBytes } from "../../../benchmark-store/test.js";
import type { Command, Sandbox } from "../../sandbox/types.js";
import { CHUNK_BYTES } from "../../support/bytes.js";
import { SECOND_MS } from "../../support/clock.js";
import { yieldAlone } from "../../support/turns.js";
import type { Cores } from "../cores.js";
import { PACKAGES_DIR } from "../install.js";
import { EXCERPT_LENGTH } from "../outcome.js";
import type { Installed } from "../types.js";
import {
  APP_DIR,
  type Batch,
  type BatchResult,
  failedRun,
  noAnswerAfter,
  type Pool,
  testLimits,
} from "./batch.js";
import { exchange } from "./exchange.js";
import { withInputFiles } from "./input-files.js";
import type { ReplyLine } from "./reply.js";

const ID_CHARACTERS = 16;

type Start = Omit<Command, "limits">;

export function runBatch(
  sandbox: Sandbox,
  { dir, run }: Pick<Installed, "dir" | "run">,
  batch: Batch,
  signal: AbortSignal,
): Promise<BatchResult> {
  return withInputFiles(sandbox, batch, (inputs, mounts) => {
    const command: Start = {
      command: run,
      cwd: APP_DIR,
      packagesDir: PACKAGES_DIR,
      mounts: [{ source: dir, target: APP_DIR }, ...mounts],
      access: { as: "deliverable", tests: inputs.length },
      signal,
    };
    return (batch.interface === "stdio" ? runStdio : runJsonl)(sandbox, command, { ...batch, inputs });
  });
}

async function runStdio(sandbox: Sandbox, command: Start, { inputs, limits }: Batch): Promise<BatchResult> {
  const { stdout, ...ending } = await sandbox.run({
    ...command,
    input: valueBytes(inputs[0] as Value),
    limits: testLimits(limits),
  });
  const seconds = ending.elapsedMs / SECOND_MS;
  const output = ending.exitCode !== 0 ? null : isUtf8(stdout) ? await textValueInPieces(stdout) : stdout;
  return {
    outputs: [output],
    ...(output === null && {
      ending: { ...failedRun(ending), seconds, stdout: stdout.subarray(-EXCERPT_LENGTH).toString() },
    }),
    failure: noAnswerAfter(ending),
    stderr: ending.log,
    seconds,
    wallSeconds: ending.wallMs / SECOND_MS,
  };
}

/** Escaping megabytes of control characters at once would hold up the server. */
async function textValueInPieces(utf8: Buffer): Promise<JsonText> {
  const decoder = new StringDecoder();
  let escaped = "";
  for (let start = 0; start < utf8.length; start += CHUNK_BYTES) {
    if (start > 0) await yieldAlone();
    escaped += textValue(decoder.write(utf8.subarray(start, start + CHUNK_BYTES))).slice(1, -1);
  }
  return `"${escaped}"`;
}

async function runJsonl(sandbox: Sandbox, command: Start, { inputs, limits }: Batch): Promise<BatchResult> {
  const random = randomBytes((inputs.length * ID_CHARACTERS) / 2).toString("hex");
  const ids = inputs.map((_, at) => random.slice(at * ID_CHARACTERS, (at + 1) * ID_CHARACTERS));
  const request = (at: number): string => `{"id":"${ids[at]}","input":${inputs[at] as JsonText}}\n`;
  const read = ({ output }: ReplyLine) => output;
  const { replies, first, ending } = await exchange(sandbox, { command, limits, ids, request, read });
  return {
    outputs: replies.map((reply) => reply ?? null),
    failure: noAnswerAfter(ending),
    ending: failedRun(ending),
    stderr: ending.log,
    first,
  };
}

/** Runs batches on this machine, each in a slot of `cores`. */
export const createLocalPool = (sandbox: Sandbox, cores: Cores): Pool => ({
  slots: () => cores.slots(),
  run: (installed, batch, signal) =>
    cores.inSlot(() => runBatch(sandbox, installed, batch, signal), {
      worker: installed.deliverable.worker,
      signal,
    }),
});
