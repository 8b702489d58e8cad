import { destination, type Logger, pino, stdTimeFunctions } from "pino";
import { MB } from "./bytes.js";

/** JSON lines on stderr, at the level that `HOLDOUT_LOG` names. */
export function createLog(env: NodeJS.ProcessEnv): Logger {
  const stderr = destination({ fd: 2, sync: true, maxLength: MB });
  stderr.on("error", () => {}); // a log on a full disk must not take the service down with it
  return pino({ level: env.HOLDOUT_LOG ?? "info", base: null, timestamp: stdTimeFunctions.isoTime }, stderr);
}

export const silentLog = (): Logger => pino({ level: "silent" });
