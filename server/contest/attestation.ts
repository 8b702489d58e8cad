/** A signed result: a compact JWS over a few figures and digests. It holds no feedback and nothing of any test. */
import {
  calculateJwkThumbprint,
  createLocalJWKSet,
  type JSONWebKeySet,
  type JWK,
  jwtVerify,
  SignJWT,
} from "jose";
import { z } from "zod";
import { Published } from "../submissions/schemas.js";
import { messageOf, Refusal } from "../support/refusal.js";
import { FinalResult } from "./schemas.js";

/** Every JOSE library has this one, which is not so of Ed25519. */
const ALGORITHM = "ES256";

export const Claims = z.object({
  iss: z.string().describe("The name of the project or collection."),
  iat: z.int(),
  task: z.string(),
  task_sha256: z.string().optional().describe("Of the task's text when the review began."),
  submission_id: z.string(),
  worker: z.string(),
  terms_sha256: z.string(),
  deliverable_sha256: z.string(),
  published_at: z.string(),
  ...Published.omit({ topics: true, feedback: true }).shape,
  ...FinalResult.omit({ reason: true }).partial().shape,
});
export type Claims = z.infer<typeof Claims>;

export async function publicKeyOf({ kty, crv, x, y }: JWK): Promise<JWK> {
  const key = { kty, crv, x, y };
  return { ...key, kid: await calculateJwkThumbprint(key), alg: ALGORITHM, use: "sig" };
}

export async function sign(claims: z.input<typeof Claims>, privateKey: JWK): Promise<string> {
  const jwk = await publicKeyOf(privateKey);
  return new SignJWT(Claims.parse(claims))
    .setProtectedHeader({ alg: ALGORITHM, typ: "JWT", kid: jwk.kid, jwk })
    .sign(privateKey);
}

/** Refuses unless one of `trusted` signed it. */
export async function verifyAttestation(
  jws: string,
  trusted: JSONWebKeySet,
): Promise<{ key: string; claims: Claims }> {
  try {
    const { payload, protectedHeader } = await jwtVerify(jws, createLocalJWKSet(trusted), {
      algorithms: [ALGORITHM],
    });
    return { key: String(protectedHeader.kid), claims: Claims.parse(payload) };
  } catch (error) {
    throw new Refusal(
      "invalid",
      `This is not a sound attestation: ${error instanceof z.ZodError ? "it holds no result" : messageOf(error)}.`,
      "It was altered, or another validator signed it. Ask for a fresh one, or name that validator's keys with --keys.",
    );
  }
}
