import { randomBytes } from "node:crypto";

/** A secret of 192 bits. The prefix tells people, and secret scanners, what they are looking at. */
export const newToken = (kind: "owner" | "worker" | "upload" | "role" | "session"): string =>
  `holdout_${kind}_${randomBytes(24).toString("hex")}`;
