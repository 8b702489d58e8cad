/** The resource server's half of OAuth: the issuer signs people in, and we check its access tokens. */
import { createRemoteJWKSet, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import { z } from "zod";
import { isLoopback } from "../../server/protocol/mcp-http.js";
import { SECOND_MS } from "../../server/support/clock.js";
import { messageOf, Refusal } from "../../server/support/refusal.js";
import { type Identify, wrongToken } from "./tokens.js";

export interface Issuer {
  /** Exactly as its tokens spell it. */
  url: string;
  keys: JWTVerifyGetKey;
}

const DISCOVERY_TIMEOUT_MS = 10 * SECOND_MS;
/** The issuer's clock and ours may differ by this much. */
const CLOCK_TOLERANCE_SECONDS = 60;
const Discovery = z.object({ issuer: z.string(), jwks_uri: z.string() });

export const withoutEndSlash = (url: string): string => url.replace(/\/$/, "");

/** Whoever could change the issuer's keys on their way here could sign any token. */
function secureUrl(text: string): URL {
  const url = URL.parse(text);
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback(url.hostname))) return url;
  throw new Refusal(
    "bad_input",
    `${text} is not an https URL.`,
    "Give --issuer the https URL of your OIDC provider.",
  );
}

const issuerUnreachable = (error: unknown): Refusal =>
  new Refusal(
    "unreachable",
    `The OIDC issuer could not be read: ${messageOf(error)}.`,
    "Check that --issuer is right and running.",
  );

async function fetchDiscovery(url: URL): Promise<z.output<typeof Discovery>> {
  const response = await fetch(url, { redirect: "error", signal: AbortSignal.timeout(DISCOVERY_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`${url.href} answered ${response.status}`);
  return Discovery.parse(await response.json());
}

/** OpenID Connect puts the metadata after the issuer's path. RFC 8414 puts it between the host and the path. */
function metadataUrls(issuer: string): URL[] {
  const { origin, pathname } = secureUrl(issuer);
  const path = withoutEndSlash(pathname);
  return [
    `${path}/.well-known/openid-configuration`,
    `/.well-known/oauth-authorization-server${path}`,
    ...(path ? [`/.well-known/openid-configuration${path}`] : []),
  ].map((location) => new URL(origin + location));
}

async function firstDiscovery(urls: URL[]): Promise<z.output<typeof Discovery>> {
  const failures: string[] = [];
  for (const url of urls) {
    try {
      return await fetchDiscovery(url);
    } catch (error) {
      failures.push(messageOf(error));
    }
  }
  throw issuerUnreachable(new Error([...new Set(failures)].join("; ")));
}

export async function discoverIssuer(given: string): Promise<Issuer> {
  const found = await firstDiscovery(metadataUrls(given));
  if (withoutEndSlash(found.issuer) !== withoutEndSlash(given)) {
    throw new Refusal(
      "bad_input",
      `${given} says that its issuer is ${found.issuer}.`,
      "Give --issuer that URL.",
    );
  }
  return { url: found.issuer, keys: createRemoteJWKSet(secureUrl(found.jwks_uri)) };
}

/** Failures to get the issuer's keys, which are no fault of the token. */
const isOutage = (error: unknown): boolean =>
  !(error instanceof errors.JOSEError) || ["ERR_JWKS_TIMEOUT", "ERR_JOSE_GENERIC"].includes(error.code);

export const issuedTokens =
  (issuer: Issuer, audience: () => string, subjects: readonly string[]): Identify =>
  async (token) => {
    const checks = {
      issuer: issuer.url,
      audience: audience(),
      requiredClaims: ["exp", "sub"],
      clockTolerance: CLOCK_TOLERANCE_SECONDS,
    };
    const { payload } = await jwtVerify(token, issuer.keys, checks).catch((error: unknown) => {
      throw isOutage(error)
        ? issuerUnreachable(error)
        : wrongToken(`The token is not valid: ${messageOf(error)}.`);
    });
    if (payload.sub && subjects.includes(payload.sub)) return payload.sub;
    throw new Refusal(
      "forbidden",
      `The subject ${payload.sub} is not allowed here.`,
      "The owner can allow it with --subject.",
    );
  };
