import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { Refusal } from "./refusal.js";

export const sha256 = (content: string | Uint8Array): string =>
  createHash("sha256").update(content).digest("hex");

export async function sha256OfFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) hash.update(chunk as Buffer);
  return hash.digest("hex");
}

/** JSON with sorted keys, so that equal values are equal text. */
export const canonicalJson = (value: unknown): string =>
  JSON.stringify(value ?? null, (_key, item: unknown) =>
    item && typeof item === "object" && !Array.isArray(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : item,
  );

export const digestOf = (value: unknown): string => sha256(canonicalJson(value));

/** How much of a digest people are shown, and the least that they may type. */
const SHORT_DIGEST_LENGTH = 12;

export const shortDigest = (digest: string): string => digest.slice(0, SHORT_DIGEST_LENGTH);

/** An approval holds only for what was shown: `approved` must name the digest of what is there now. */
export function requireApproved(what: string, current: string, approved: string): void {
  if (approved.length >= SHORT_DIGEST_LENGTH && current.startsWith(approved)) return;
  throw new Refusal(
    "digest_mismatch",
    `The approval names digest ${shortDigest(approved)}, but ${what} has digest ${shortDigest(current)}.`,
    `Read ${what} again, then approve it with its present digest.`,
  );
}
