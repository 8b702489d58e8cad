/** A deliverable travels by its digest, in parts, and only when a runner lacks it. The parts expire. */
import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { writeFile } from "node:fs/promises";
import type { Redis } from "ioredis";
import { MB } from "../../support/bytes.js";

const PART_BYTES = 4 * MB;
const KEEP_SECONDS = 300;

const partsOf = (bytes: number): number => Math.ceil(bytes / PART_BYTES);

export async function sendZip(redis: Redis, key: string, path: string, bytes: number): Promise<void> {
  if ((await redis.hlen(key)) === partsOf(bytes)) return;
  let part = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: PART_BYTES })) {
    await redis.hset(key, part++, chunk as Buffer);
    await redis.expire(key, KEEP_SECONDS);
  }
}

/** Says whether all of it was there. Parts that do not add up to the digest are dropped. */
export async function fetchZip(
  redis: Redis,
  key: string,
  path: string,
  { sha256, bytes }: { sha256: string; bytes: number },
): Promise<boolean> {
  if ((await redis.hlen(key)) < partsOf(bytes)) return false;
  const hash = createHash("sha256");
  async function* parts(): AsyncGenerator<Buffer> {
    for (let part = 0; part < partsOf(bytes); part++) {
      await redis.expire(key, KEEP_SECONDS);
      const chunk = await redis.hgetBuffer(key, String(part));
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
