/**
 * How a runner gets a task's image. The validator names it by digest alone. A runner that lacks it asks
 * for it, and the validator then sends a copy without the hidden paths, as it sends any file.
 */

import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";
import type { RelayedSettings } from "../../relay/relayed-sandbox.js";
import { copyOf, packImage, receiveImage } from "../../sandbox/image/copy.js";
import type { FrozenImage } from "../../sandbox/types.js";
import { NO_CIPHER } from "./cipher.js";
import { BEAT_MS, getText, keysOf, type QueueAddress } from "./connection.js";
import { digestOfFile, type FileDigest, fetchFile, sendFile } from "./file-transfer.js";

const OFFER_SECONDS = 60;

export function createImageSender(redis: Redis, address: QueueAddress, env: NodeJS.ProcessEnv) {
  const { cipher = NO_CIPHER } = address;
  const keys = keysOf(address);
  const named = new Map<string, FrozenImage>();
  let sending: Promise<void> | undefined;

  async function sendNext(): Promise<void> {
    const digest = await redis.spop(keys.wantedImages);
    const image = named.get(digest ?? "");
    if (!digest || !image) return;
    const archive = await packImage(image, env);
    const file = await digestOfFile(archive);
    await sendFile(redis, address, archive, file);
    await redis.set(
      keys.image(digest),
      cipher.encryptText(JSON.stringify(file), keys.image(digest)),
      "EX",
      OFFER_SECONDS,
    );
    await redis.srem(keys.wantedImages, digest);
  }

  return {
    /** A sandbox's settings as a runner may know them. */
    forRunners(settings: RelayedSettings): RelayedSettings {
      const image = settings.runtime?.image;
      if (!image) return settings;
      const copy = copyOf(image);
      named.set(copy.digest, image);
      return { ...settings, runtime: { ...settings.runtime, image: copy } };
    },
    /** Sends one image that a runner has asked for, unless one is on its way. */
    sendWanted: (): Promise<void> => (sending ??= sendNext().finally(() => (sending = undefined))),
  };
}

/** Returns once the image is on this machine. */
export async function fetchImage(
  { digest }: FrozenImage,
  {
    redis,
    address,
    env,
    signal,
  }: { redis: Redis; address: QueueAddress; env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<void> {
  const keys = keysOf(address);
  await receiveImage(digest, env, async (path) => {
    for (;;) {
      const offer = await getText(redis, address, keys.image(digest));
      if (offer && (await fetchFile(redis, address, path, JSON.parse(offer) as FileDigest))) return;
      await redis.sadd(keys.wantedImages, digest);
      await sleep(BEAT_MS, null, { signal });
    }
  });
}
