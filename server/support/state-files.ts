import { join } from "node:path";

/** Where a project keeps its state. This module loads nothing heavy, so that clients can use it. */
export const stateDirOf = (dir: string): string => join(dir, ".holdout");

export const ownerTokenFile = (stateDir: string): string => join(stateDir, "owner.token");

/** Holds `{url}` while `serve` runs. */
export const serveFile = (stateDir: string): string => join(stateDir, "serve.json");

/** Held by the one process that may change the project's state. */
export const lockFile = (stateDir: string): string => join(stateDir, "serve.lock");

/** Accepted uploads, as `<submission id>.zip`. */
export const deliverablesDir = (stateDir: string): string => join(stateDir, "deliverables");

/** Uploads on their way in. Nothing here has been acknowledged. */
export const incomingDir = (stateDir: string): string => join(stateDir, "incoming");
