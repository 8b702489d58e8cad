import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { MB } from "./bytes.js";
import { codeOf, Refusal } from "./refusal.js";

export const sha256 = (content: string | Uint8Array): string =>
  createHash("sha256").update(content).digest("hex");

export async function sha256OfFile(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { highWaterMark: MB })) hash.update(chunk as Buffer);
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

/** Changes whenever the file, or anything in the folder, does. No program can set a change time back. */
export async function stampOf(path: string): Promise<string> {
  const marks = async (file: string): Promise<string> => {
    try {
      const { ino, size, ctimeNs } = await stat(file, { bigint: true });
      return `${file} ${ino} ${size} ${ctimeNs}`;
    } catch (error) {
      return `${file} ${codeOf(error)}`;
    }
  };
  const inside = await readdir(path, { recursive: true }).catch(() => []);
  return digestOf(await Promise.all([path, ...inside.map((name) => join(path, name))].map(marks)));
}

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
