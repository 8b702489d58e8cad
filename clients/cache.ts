import { homedir } from "node:os";
import { join } from "node:path";

/** A folder in the user's cache. */
export const cacheDir = (env: NodeJS.ProcessEnv, name: string): string =>
  join(env.XDG_CACHE_HOME || join(env.HOME ?? homedir(), ".cache"), "holdout", name);
