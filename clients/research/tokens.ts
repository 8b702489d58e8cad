import { z } from "zod";
import { sha256 } from "../../server/support/digest.js";
import { Refusal } from "../../server/support/refusal.js";
import { readText } from "../../server/support/text.js";
import { parseYaml } from "../../server/support/yaml.js";

/** Gives the identity of a token's bearer, or throws a refusal. */
export type Identify = (token: string) => string | Promise<string>;

const Tokens = z
  .record(
    z.string(),
    z
      .string()
      .regex(/^\S{32,}$/, "must be 32 or more characters without spaces, as from `openssl rand -hex 24`."),
    "must hold a line `NAME: TOKEN` for each person.",
  )
  .refine((tokens) => Object.keys(tokens).length > 0, "holds no line `NAME: TOKEN`.")
  .refine(
    (tokens) => new Set(Object.values(tokens)).size === Object.keys(tokens).length,
    "gives two names the same token, so they could not be told apart.",
  );

export const wrongToken = (why: string): Refusal =>
  new Refusal("unauthorized", why, "Send a valid token as `Authorization: Bearer TOKEN`.");

/** Tokens are looked up by their hash, so the time that it takes says nothing about them. */
export function namedTokens(file: string): Identify {
  const tokens = Object.entries(parseYaml(Tokens, readText(file), file));
  const names = new Map(tokens.map(([name, token]) => [sha256(token), name]));
  return (token) => {
    const name = names.get(sha256(token));
    if (name === undefined) throw wrongToken("The token is not known.");
    return name;
  };
}
