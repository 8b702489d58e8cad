/** The worker's typed client, which the package exports. It runs wherever Node does. */
import type { Submission } from "../../server/submissions/schemas.js";
import { type Api, createApi } from "./api.js";
import { createRetry } from "./retry.js";
import { type SubmitOptions, submit, type WaitOptions, wait } from "./submit.js";

export type { TaskList } from "../../server/api/operations/tasks.js";
export type { Reservation, Submission } from "../../server/submissions/schemas.js";
export { isFinal, type Status } from "../../server/submissions/status.js";
export { Refusal, type RefusalCode } from "../../server/support/refusal.js";
export type { Query, QueryReply, Requirements, ReserveRequest, Task } from "./api.js";
export type { Progress, SubmitOptions, WaitOptions } from "./submit.js";

export interface ClientOptions {
  url: string;
  token: string;
  /** In a collection: the task that every call is about. With one task it may be left out. */
  task?: string;
  /** How long `submit` and `wait` keep trying: by default 120, or 10 if the server has never answered. */
  retrySeconds?: number;
}

/** A failure is thrown as a `Refusal`. A deliverable that is turned down is a result, in its `status`. */
export interface Client extends Api {
  /** The same worker's client for another task. */
  forTask(name: string): Client;
  /** Uploads a zip, or packs a folder and uploads that. The review has usually not ended yet. */
  submit(path: string, options?: SubmitOptions): Promise<Submission>;
  /** Resolves once the submission is final. */
  wait(id: string, options?: WaitOptions): Promise<Submission>;
}

export function createClient(options: ClientOptions): Client {
  const { url, token, task, retrySeconds } = options;
  const connection = { api: createApi(url, token, task), retry: createRetry(retrySeconds) };
  return {
    ...connection.api,
    forTask: (name) => createClient({ ...options, task: name }),
    submit: (path, options = {}) => submit(connection, path, options),
    wait: (id, options = {}) => wait(connection, id, options),
  };
}
