import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { JSONWebKeySet, JWK } from "jose";
import { stringify } from "yaml";
import { writeDurably } from "../../../benchmark-store/durable-file.js";
import { sha256 } from "../../../server/support/digest.js";
import { isObject, jsonIn } from "../../../server/support/json.js";
import { EXIT, isRefusal, Refusal } from "../../../server/support/refusal.js";
import { readText } from "../../../server/support/text.js";
import { layoutOf } from "../../../server/task/layout.js";
import { cacheDir } from "../../cache.js";
import { baseOf } from "../../sdk/api.js";
import { send } from "../../sdk/http.js";
import { isWorkerProject } from "../../worker/layout.js";
import type { Define } from "../commands.js";
import { report } from "../output.js";
import { type ClientFlags, connect, withClientFlags } from "../submitting/connect.js";

type Flags = ClientFlags & { verify?: string; keys?: string; dir: string };

export const define: Define = (command) =>
  withClientFlags(command)
    .argument("[id]", "the submission whose result is signed")
    .option("--verify <file>", "check a signed result instead; exit 1 unless it is sound")
    .option(
      "--keys <file>",
      "the validator's /.well-known/jwks.json (default: this project's, or HOLDOUT_URL's)",
    )
    .option("--dir <dir>", "for the owner: the project's folder", ".")
    .action(async (id: string | undefined, flags: Flags) => {
      if (flags.verify !== undefined && id === undefined) return verify(flags.verify, flags);
      if (id === undefined || flags.verify !== undefined)
        throw new Refusal(
          "bad_input",
          "Give a submission's id, or --verify FILE.",
          "holdout attest s001 > s001.jws",
        );
      const signed = await attest(id, flags);
      await rememberKey(signed.attestation);
      report(flags, signed, ({ attestation }) => attestation);
    });

async function attest(id: string, flags: Flags): Promise<{ attestation: string }> {
  const token = process.env.HOLDOUT_TOKEN;
  const isOwner = token ? token.startsWith("holdout_owner_") : !flags.url && !isWorkerProject(".");
  if (!isOwner) return (await connect(flags)).attest(id);
  const { withOwner } = await import("../owner.js");
  return withOwner(flags.dir, (owner) => owner.call("attest_any", { id, task: flags.task }));
}

const keysDir = (): string => cacheDir(process.env, "keys");

/** It came from the validator itself, so its key can verify results here later, with no network. */
async function rememberKey(attestation: string): Promise<void> {
  const key = JSON.stringify((await import("jose")).decodeProtectedHeader(attestation).jwk);
  await writeDurably(join(keysDir(), sha256(key)), key).catch(() => {}); // a cache may be read-only
}

/** Anyone can sign with a key of their own, so the one in the file itself proves nothing. */
function rememberedKeys(): JSONWebKeySet {
  const names = existsSync(keysDir()) ? readdirSync(keysDir()) : [];
  if (names.length > 0)
    return {
      keys: names.flatMap((name) => (jsonIn(readText(join(keysDir(), name))) as JWK | undefined) ?? []),
    };
  throw new Refusal(
    "invalid",
    "No validator's key is known here, so nothing shows who signed it.",
    "Add --keys with the validator's /.well-known/jwks.json.",
  );
}

async function trustedKeys({ keys, dir, url = process.env.HOLDOUT_URL }: Flags): Promise<JSONWebKeySet> {
  if (keys !== undefined) {
    const set = jsonIn(readText(keys));
    if (isObject(set) && Array.isArray(set.keys)) return { keys: set.keys };
    throw new Refusal(
      "bad_input",
      `${keys} is not a JSON Web Key Set.`,
      "Save the validator's /.well-known/jwks.json.",
    );
  }
  if (existsSync(layoutOf(dir).databaseFile))
    return (await import("../owner.js")).withOwner(dir, (owner) => owner.call("public_keys", {}));
  if (!url) return rememberedKeys();
  return send<JSONWebKeySet>({ method: "GET", url: new URL(`${baseOf(url)}/.well-known/jwks.json`) }).catch(
    (error: unknown) => {
      if (isRefusal(error, "unreachable")) return rememberedKeys();
      throw error;
    },
  );
}

async function verify(file: string, flags: Flags): Promise<void> {
  const { verifyAttestation } = await import("../../../server/contest/attestation.js");
  const text = readText(file).trim();
  const wrapped = jsonIn(text);
  try {
    const { key, claims } = await verifyAttestation(
      isObject(wrapped) ? String(wrapped.attestation) : text,
      await trustedKeys(flags),
    );
    report(
      flags,
      { ok: true, key, claims },
      () => `Signed by the validator's key ${key}.
${stringify(claims).trimEnd()}`,
    );
  } catch (error) {
    if (!isRefusal(error, "invalid")) throw error;
    report(flags, { ok: false, ...error.toJSON() }, ({ message, hint }) => `${message}\nTry: ${hint}`);
    process.exitCode = EXIT.no;
  }
}
