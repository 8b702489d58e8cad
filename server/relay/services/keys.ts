import { Refusal } from "../../support/refusal.js";
import { readText } from "../../support/text.js";
import type { Service } from "../../task/settings/services.js";

/** A service's key, from where the sheet says it is. */
export function readKey(name: string, service: Service, env: NodeJS.ProcessEnv): string | undefined {
  const { key_env, key_file } = service;
  if (!key_env && !key_file) return undefined;
  const key = (key_file ? readText(key_file) : env[key_env ?? ""])?.trim();
  if (key && /^[ -~]+$/.test(key)) return key;
  throw new Refusal(
    "bad_input",
    `services.${name}: ${key_file ?? `the environment variable ${key_env}`} does not hold a key.`,
    "Put the key there, alone and on one line, and try again.",
  );
}
