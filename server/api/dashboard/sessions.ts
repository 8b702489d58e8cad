/** Signing in trades the owner's token for a cookie that can only read these pages. */

import { HOUR_MS } from "../../support/clock.js";
import { newToken } from "../../support/token.js";
import type { ValidatorParts } from "../context.js";

export const SESSION_MS = 12 * HOUR_MS;

export interface Sessions {
  start(): string;
  /** A session ends with time, a restart, or a new owner's token. */
  isOpen(session?: string): boolean;
  end(session?: string): void;
}

export function createSessions({ workers, clock }: ValidatorParts): Sessions {
  const sessions = new Map<string | undefined, { endsAt: number; ownerToken: string | null }>();

  function isOpen(session?: string): boolean {
    const found = sessions.get(session);
    return found !== undefined && found.endsAt > clock() && found.ownerToken === workers.ownerTokenSha256();
  }

  function start(): string {
    for (const session of sessions.keys()) if (!isOpen(session)) sessions.delete(session);
    const session = newToken("session");
    sessions.set(session, { endsAt: clock() + SESSION_MS, ownerToken: workers.ownerTokenSha256() });
    return session;
  }

  return { start, isOpen, end: (session) => void sessions.delete(session) };
}
