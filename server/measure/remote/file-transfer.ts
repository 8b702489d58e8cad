/** A file travels by its digest, in parts, and only when a runner lacks it. The parts expire. */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Sandbox } from "../../sandbox/types.js";
import { MB } from "../../support/bytes.js";
import { sha256OfFile } from "../../support/digest.js";
import { type QueueLink } from "./connection.js";

export interface FileDigest {
  sha256: string;
  bytes: number;
}

export const digestOfFile = async (path: string): Promise<FileDigest> => ({
  sha256: await sha256OfFile(path),
  bytes: (await stat(path)).size,
});

const PART_BYTES = 4 * MB;
const KEEP_SECONDS = 300;

const partsOf = (bytes: number): number => Math.ceil(bytes / PART_BYTES);

export async function sendFile(
  { redis, keys, cipher }: QueueLink,
  path: string,
  { sha256, bytes }: FileDigest,
): Promise<void> {
  const key = keys.zip(sha256);
  if ((await redis.hlen(key)) === partsOf(bytes)) return;
  let part = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: PART_BYTES })) {
    await redis.hset(key, part++, cipher.encrypt(chunk as Buffer, key));
    await redis.expire(key, KEEP_SECONDS);
  }
}

/** Says whether all of it was there. Parts that do not add up to the digest are dropped. */
export async function fetchFile(
  { redis, keys, cipher }: QueueLink,
  path: string,
  { sha256, bytes }: FileDigest,
): Promise<boolean> {
  const key = keys.zip(sha256);
  if ((await redis.hlen(key)) < partsOf(bytes)) return false;
  const hash = createHash("sha256");
  async function* parts(): AsyncGenerator<Buffer> {
    for (let part = 0; part < partsOf(bytes); part++) {
      await redis.expire(key, KEEP_SECONDS);
      const stored = await redis.hgetBuffer(key, String(part));
      const chunk = stored && cipher.decrypt(stored, key);
      if (!chunk) return;
      hash.update(chunk);
      yield chunk;
    }
  }
  await writeFile(path, parts());
  if (hash.digest("hex") === sha256) return true;
  await redis.del(key);
  return false;
}

/** Gives `use` the path of a deliverable's zip. Undefined while that has yet to arrive. */
export async function withFetchedZip<Result>(
  link: QueueLink,
  sandbox: Sandbox,
  deliverable: FileDigest,
  use: (zip: string) => Promise<Result>,
): Promise<Result | undefined> {
  const download = await sandbox.scratch();
  try {
    const zip = join(download.path, "deliverable.zip");
    return (await fetchFile(link, zip, deliverable)) ? await use(zip) : undefined;
  } finally {
    await download.remove();
  }
}
