/**
 * How a runner gets a task's image. The validator names it by digest alone. A runner that lacks it asks
 * for it, and the validator then sends a copy without the hidden paths, as it sends any file.
 */
import { setTimeout as sleep } from "node:timers/promises";
import type { RelayedSettings } from "../../relay/relayed-sandbox.js";
import { copyOf, packImage, receiveImage } from "../../sandbox/image/copy.js";
import type { FrozenImage } from "../../sandbox/types.js";
import { MINUTE_MS } from "../../support/clock.js";
import { BEAT_MS, type QueueLink } from "./connection.js";
import { digestOfFile, type FileDigest, fetchFile, sendFile } from "./file-transfer.js";

export function createImageSender(link: QueueLink, env: NodeJS.ProcessEnv) {
  const { redis, keys, setText } = link;
  const named = new Map<string, FrozenImage>();
  let sending: Promise<void> | undefined;

  async function sendNext(): Promise<void> {
    const digest = await redis.spop(keys.wantedImages);
    const image = named.get(digest ?? "");
    if (!digest || !image) return;
    const archive = await packImage(image, env);
    const file = await digestOfFile(archive);
    await sendFile(link, archive, file);
    await setText(keys.image(digest), JSON.stringify(file), MINUTE_MS);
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
  link: QueueLink,
  { env, signal }: { env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<void> {
  const { redis, keys, getText } = link;
  await receiveImage(digest, env, async (path) => {
    for (;;) {
      const offer = await getText(keys.image(digest));
      if (offer && (await fetchFile(link, path, JSON.parse(offer) as FileDigest))) return;
      await redis.sadd(keys.wantedImages, digest);
      await sleep(BEAT_MS, null, { signal });
    }
  });
}
