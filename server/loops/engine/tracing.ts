import type { Logger } from "pino";
import type { Journal } from "../journal.js";
import { libraryFromSnapshot } from "../library.js";
import type { Run } from "../records.js";

export interface Tracing {
  send(run: Run): void;
  close(): Promise<void>;
}

interface Dependencies {
  journal: Journal;
  env: NodeJS.ProcessEnv;
  log: Logger;
}

/** Sends finished runs to an OpenTelemetry collector, if `env` names one. Only then is the SDK loaded. */
export function createTracing({ journal, env, log }: Dependencies): Tracing {
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/\/$/, "");
  const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT || (base && `${base}/v1/traces`);
  if (!url) return { send() {}, async close() {} };

  // A collector that is down, or wrongly named, costs spans and never a run.
  const warn = (error: unknown): void => log.warn({ err: error }, "spans were not sent");
  const sender = import("./spans.js").then((module) => module.createSpanSender(url, env)).catch(warn);
  return {
    send(run) {
      // Steps of unknown roles are left out: a script could put a hidden test in such a name.
      const library = libraryFromSnapshot(journal.snapshot(run.library_sha256));
      const steps = journal
        .steps(run.id)
        .filter(({ role, inherited }) => library.hasRole(role) && !inherited);
      sender.then((spans) => spans?.send(run, steps)).catch(warn);
    },
    close: () => sender.then((spans) => spans?.close()).catch(warn),
  };
}
