/** This module loads nothing, so that clients can use it. */
const IN_FLIGHT = ["awaiting_upload", "queued", "reviewing"] as const;

export const PUBLISHED = ["tested", "rejected_cheating", "unusable"] as const;

export const STATUSES = [...IN_FLIGHT, ...PUBLISHED, "checked", "expired", "invalid", "failed"] as const;
export type Status = (typeof STATUSES)[number];

export const isFinal = (status: Status): boolean => !(IN_FLIGHT as readonly Status[]).includes(status);

/** The `reason` of a `failed` submission that cost its worker nothing. */
export const OUR_FAULT =
  "The review could not be completed. Nothing was charged, so submit again; the owner can see why.";
