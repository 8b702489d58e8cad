import { existsSync } from "node:fs";
import type { JSONWebKeySet } from "jose";
import { stringify } from "yaml";
import { isObject, jsonIn } from "../../../server/support/json.js";
import { EXIT, isRefusal, Refusal } from "../../../server/support/refusal.js";
import { readText } from "../../../server/support/text.js";
import { layoutOf } from "../../../server/task/layout.js";
import { baseOf } from "../../sdk/api.js";
import { send } from "../../sdk/http.js";
import { isWorkerProject } from "../../worker/layout.js";
import type { Define } from "../commands.js";
import { progress, report } from "../output.js";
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
      report(flags, await attest(id, flags), ({ attestation }) => attestation);
    });

async function attest(id: string, flags: Flags): Promise<{ attestation: string }> {
  const token = process.env.HOLDOUT_TOKEN;
  const isOwner = token ? token.startsWith("holdout_owner_") : !flags.url && !isWorkerProject(".");
  if (!isOwner) return (await connect(flags)).attest(id);
  const { withOwner } = await import("../owner.js");
  return withOwner(flags.dir, (owner) => owner.call("attest_any", { id, task: flags.task }));
}

async function trustedKeys({
  keys,
  dir,
  url = process.env.HOLDOUT_URL,
}: Flags): Promise<JSONWebKeySet | undefined> {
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
  if (!url) return undefined;
  return send<JSONWebKeySet>({ method: "GET", url: new URL(`${baseOf(url)}/.well-known/jwks.json`) }).catch(
    (error: unknown) => {
      if (isRefusal(error, "unreachable")) return undefined;
      throw error;
    },
  );
}

async function verify(file: string, flags: Flags): Promise<void> {
  const { verifyAttestation } = await import("../../../server/contest/attestation.js");
  const text = readText(file).trim();
  const wrapped = jsonIn(text);
  const trusted = await trustedKeys(flags);
  try {
    const { key, claims } = await verifyAttestation(
      isObject(wrapped) ? String(wrapped.attestation) : text,
      trusted,
    );
    const signer = trusted
      ? `Signed by the validator's key ${key}.`
      : `Unaltered since the key ${key} signed it.`;
    report(
      flags,
      { ok: true, key, key_trusted: Boolean(trusted), claims },
      () => `${signer}\n${stringify(claims).trimEnd()}`,
    );
    if (!trusted)
      progress(
        "Anyone can make a key. To prove who signed it, add --keys with the validator's /.well-known/jwks.json.",
      );
  } catch (error) {
    if (!isRefusal(error, "invalid")) throw error;
    report(flags, { ok: false, ...error.toJSON() }, ({ message, hint }) => `${message}\nTry: ${hint}`);
    process.exitCode = EXIT.no;
  }
}
