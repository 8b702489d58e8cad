/**
 * Every runner can read and write the whole queue. What is meant for trusted runners is therefore
 * encrypted and authenticated, with a key that the owner gives to the validator and to them alone.
 * Each message is tied to its place, such as one job's id, so that none can stand in for another.
 */
import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { Refusal } from "../../support/refusal.js";

export const KEY_VARIABLE = "HOLDOUT_RUNNER_KEY";

export interface QueueCipher {
  encrypt(bytes: Buffer, place: string): Buffer;
  /** Undefined unless a holder of the key wrote it for this place. */
  decrypt(bytes: Buffer, place: string): Buffer | undefined;
  encryptText(text: string, place: string): string;
  decryptText(text: string, place: string): string | undefined;
  /** A file's name in the queue. Its own digest would let a reader check a guess at its content. */
  nameOf(sha256: string): string;
}

const same = <Value>(value: Value): Value => value;

export const NO_CIPHER: QueueCipher = {
  encrypt: same,
  decrypt: same,
  encryptText: same,
  decryptText: same,
  nameOf: same,
};

const ALGORITHM = "aes-256-gcm";
const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

/** For the queue of this name, with the key in `env`. */
export function trustedCipher(queueName: string, env: NodeJS.ProcessEnv): QueueCipher {
  const secret = env[KEY_VARIABLE]?.trim() ?? "";
  // A reader of the queue can try keys at leisure, so a password would not do.
  if (!/^[0-9a-f]{64}$/i.test(secret)) {
    throw new Refusal(
      "bad_input",
      `${KEY_VARIABLE} ${secret ? "is not 64 hexadecimal digits" : "is not set"}.`,
      "Make a key with `openssl rand -hex 32`, and set it for `holdout serve` and for each trusted runner.",
    );
  }
  const derive = (use: string): Buffer =>
    Buffer.from(hkdfSync("sha256", Buffer.from(secret, "hex"), queueName, use, KEY_BYTES));
  const [key, namingKey] = [derive("messages"), derive("names")];

  const encrypt: QueueCipher["encrypt"] = (bytes, place) => {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(ALGORITHM, key, nonce).setAAD(Buffer.from(place));
    return Buffer.concat([nonce, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]);
  };

  const decrypt: QueueCipher["decrypt"] = (bytes, place) => {
    try {
      const decipher = createDecipheriv(ALGORITHM, key, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(place)).setAuthTag(bytes.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
    } catch {
      return undefined;
    }
  };

  return {
    encrypt,
    decrypt,
    encryptText: (text, place) => encrypt(Buffer.from(text), place).toString("base64"),
    decryptText: (text, place) => decrypt(Buffer.from(text, "base64"), place)?.toString(),
    nameOf: (sha256) => createHmac("sha256", namingKey).update(sha256).digest("hex"),
  };
}
