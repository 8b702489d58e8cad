/**
 * A machine that measures for a validator. It needs no project: the validator keeps its terms in
 * the queue, and the runner makes the same sandbox from them. An ordinary one sees deliverables and
 * hidden inputs, never expected answers, and trusts the queue as it would the validator. A public one sees
 * the public examples only. A trusted one sees everything, and heeds only what was written with its key.
 */
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { createRelayedSandbox } from "../../relay/relayed-sandbox.js";
import type { Sandbox } from "../../sandbox/types.js";
import { sha256 } from "../../support/digest.js";
import { Refusal } from "../../support/refusal.js";
import { KEY_VARIABLE } from "./cipher.js";
import {
  BEAT_MS,
  connect,
  ignore,
  isWrongPassword,
  type QueueAddress,
  type QueueLink,
  unlessAborted,
} from "./connection.js";
import { fetchImage } from "./image-transfer.js";
import { announce } from "./live-runners.js";
import { type RunnerTerms, systemDifferences, systemOf } from "./messages.js";
import { type Taking, takeJobs } from "./take-jobs.js";

export interface RunnerOptions {
  address: QueueAddress;
  env: NodeJS.ProcessEnv;
  /** By default, the validator's `limits.parallel`. */
  parallel?: number;
  allowDifferences?: boolean;
  say: (news: string) => void;
  signal: AbortSignal;
}

/** Runs until `signal` aborts. */
export async function runRunner(options: RunnerOptions): Promise<void> {
  const { address, env, say } = options;
  const refused = new AbortController();
  const signal = AbortSignal.any([options.signal, refused.signal]);
  const link = connect(address, env, say);
  link.redis.on("error", (error) => {
    if (isWrongPassword(error)) refused.abort();
  });

  try {
    say(`Looking for a validator on the queue "${address.name}".`);
    for (;;) {
      const terms = await unlessAborted(readTerms(link), signal);
      if (terms === FOREIGN) {
        throw new Refusal(
          "unauthorized",
          `This runner's ${KEY_VARIABLE} is not the validator's.`,
          "Set the same key for both.",
        );
      }
      if (terms) await workUnder(terms, link, { ...options, signal });
      else await sleep(BEAT_MS, null, { signal });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    link.redis.disconnect();
  }
  if (refused.signal.aborted) {
    throw new Refusal("unauthorized", "The queue refused the password.", "Set HOLDOUT_QUEUE_PASSWORD.");
  }
}

const FOREIGN = Symbol("terms that were not written with this runner's key");

async function readTerms({ redis, keys, cipher }: QueueLink): Promise<string | typeof FOREIGN | undefined> {
  const stored = await redis.get(keys.terms).catch(ignore);
  return stored ? (cipher.decryptText(stored, keys.terms) ?? FOREIGN) : undefined;
}

/** Takes jobs until the validator's terms change. */
async function workUnder(json: string, link: QueueLink, options: RunnerOptions): Promise<void> {
  const { address, env, say, signal } = options;
  const terms = JSON.parse(json) as RunnerTerms;
  const openSandbox: Taking["openSandbox"] = async ({ settings, system }) => {
    const whole = { ...terms.sandbox, ...settings };
    if (whole.runtime?.image) await fetchImage(whole.runtime.image, link, options);
    const sandbox = createRelayedSandbox(whole, env);
    try {
      await requireSameSystem(sandbox, system, options);
      return sandbox;
    } catch (error) {
      await sandbox.close();
      throw error;
    }
  };
  const sandbox = await openSandbox({ settings: {}, system: terms.system });
  try {
    const [id, slots] = [randomUUID(), Math.ceil(options.parallel ?? terms.parallel)];
    const jobs = takeJobs({ link, sandbox, openSandbox, terms: sha256(json), slots, name: hostname() });

    async function beat(): ReturnType<typeof readTerms> {
      await announce(link, id, { name: hostname(), slots });
      await jobs.stopCancelled();
      return readTerms(link);
    }

    try {
      say(`Taking ${address.cipher ? "measurements" : "batches"}, ${slots} at a time.`);
      while (((await unlessAborted(beat().catch(ignore), signal)) ?? json) === json) {
        await sleep(BEAT_MS, null, { signal });
      }
    } finally {
      link.redis.del(link.keys.runner(id)).catch(ignore);
      await jobs.close();
    }
  } finally {
    await sandbox.close();
  }
}

async function requireSameSystem(
  sandbox: Sandbox,
  system: RunnerTerms["system"],
  { allowDifferences, say }: RunnerOptions,
): Promise<void> {
  await sandbox.check();
  const found = systemDifferences(await systemOf(sandbox), system);
  if (found.length === 0) return;
  const message = `This runner's runtime differs from the validator's: ${found.join("; ")}.`;
  if (allowDifferences) return say(message);
  const hint = "Install the same versions. If no deliverable could tell, add --allow-differences.";
  throw new Refusal("wrong_state", message, hint);
}
