import type { App } from "../app.js";
import { operationsOn } from "../protocol/operation.js";
import type { Caller } from "../workers/workers.js";

/** What an operation of the validator is run with. */
export interface Context extends App {
  caller: Caller;
  /** The address at which this caller reaches the service, with no slash at its end. */
  baseUrl: string;
}

export const operation = operationsOn<Context>();
