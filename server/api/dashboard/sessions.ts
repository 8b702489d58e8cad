/** Signing in trades the owner's token for a cookie that can only read these pages. Only its hash is stored. */

import { HOUR_MS, isoTime } from "../../support/clock.js";
import { sha256 } from "../../support/digest.js";
import { newToken } from "../../support/token.js";
import type { ValidatorParts } from "../context.js";

export const SESSION_MS = 12 * HOUR_MS;

export interface Sessions {
  start(): string;
  /** A session outlasts a restart. It ends with time, signing out, or a new owner's token. */
  isOpen(session?: string): boolean;
  end(session?: string): void;
}

export function createSessions({ home: { db }, workers, clock }: ValidatorParts): Sessions {
  const selectOpen = db.prepare(
    "SELECT 1 FROM dashboard_sessions WHERE token_sha256 = ? AND owner_token_sha256 = ? AND ends_at > ?",
  );

  function start(): string {
    const session = newToken("session");
    db.prepare("DELETE FROM dashboard_sessions WHERE ends_at <= ?").run(isoTime(clock()));
    db.prepare("INSERT INTO dashboard_sessions VALUES (?, ?, ?)").run(
      sha256(session),
      workers.ownerTokenSha256(),
      isoTime(clock() + SESSION_MS),
    );
    return session;
  }

  return {
    start,
    isOpen: (session = "") =>
      selectOpen.get(sha256(session), workers.ownerTokenSha256(), isoTime(clock())) !== undefined,
    end: (session = "") =>
      void db.prepare("DELETE FROM dashboard_sessions WHERE token_sha256 = ?").run(sha256(session)),
  };
}
