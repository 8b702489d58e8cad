/** The worker's operations, one request each. Their types are the server's own declarations. */
import type { z } from "zod";
import type { localCheckTerms } from "../../server/api/operations/local-check.js";
import type { query, submit } from "../../server/api/operations/submitting.js";
import type { TaskText } from "../../server/api/operations/task.js";
import type { TaskList } from "../../server/api/operations/tasks.js";
import type { Requirements } from "../../server/api/requirements/requirements.js";
import type { Reservation, Submission } from "../../server/submissions/schemas.js";
import { Refusal } from "../../server/support/refusal.js";
import { receive, send } from "./http.js";

export type Task = z.output<typeof TaskText>;
export type { Requirements };
export type LocalCheckTerms = z.output<typeof localCheckTerms.output>;
export type Query = z.input<typeof query.input>;
export type QueryReply = z.output<typeof query.output>;
export type ReserveRequest = Omit<z.input<typeof submit.input>, "give_up">;

export interface Api {
  /** One page of the tasks that this worker may use. */
  tasks(page?: { cursor?: number; limit?: number }, signal?: AbortSignal): Promise<TaskList>;
  /** In a collection: gives up the task for good, so that the tasks after it open. */
  giveUp(signal?: AbortSignal): Promise<{ gave_up: string }>;
  task(signal?: AbortSignal): Promise<Task>;
  requirements(signal?: AbortSignal): Promise<Requirements>;
  /** Every public example, and the settings that a dry run on this machine needs. */
  localCheckTerms(signal?: AbortSignal): Promise<LocalCheckTerms>;
  /** The task's image as an archive, where the owner shares it. */
  image(signal?: AbortSignal): Promise<AsyncIterable<Uint8Array>>;
  query(input?: Query, signal?: AbortSignal): Promise<QueryReply>;
  /** The `submit` operation by itself: it gives a URL, and uploads nothing. */
  reserve(input?: ReserveRequest, signal?: AbortSignal): Promise<Reservation>;
  /** A published result as a signed JWS. */
  attest(id: string, signal?: AbortSignal): Promise<{ attestation: string }>;
  /** Frees the slot of a submission that was never uploaded, or ends its queued or running review. */
  cancel(id: string, signal?: AbortSignal, options?: { unlessUploaded?: boolean }): Promise<Submission>;
}

export function createApi(address: string, token: string, task?: string): Api {
  const base = baseOf(address);
  if (!/^[!-~]+$/.test(token.trim())) {
    throw new Refusal(
      "bad_input",
      "The token is empty, or holds spaces or odd characters.",
      "Copy it again.",
    );
  }

  function requestFor(method: string, path: string, signal?: AbortSignal, input?: object) {
    const headers = {
      authorization: `Bearer ${token.trim()}`,
      ...(input && { "content-type": "application/json" }),
    };
    const url = new URL(base + path);
    if (task !== undefined && !path.startsWith("/v1/tasks")) url.searchParams.set("task", task);
    return { method, url, headers, body: input && JSON.stringify(input), signal };
  }
  const call = <Reply>(...request: Parameters<typeof requestFor>): Promise<Reply> =>
    send(requestFor(...request));

  return {
    tasks: (page = {}, signal) => call("GET", `/v1/tasks${searchOf(page)}`, signal),
    giveUp: (signal) => call("POST", pathOf(), signal, { give_up: true }),
    async task(signal) {
      const reply = await call<Task | TaskList>("GET", "/v1/task", signal);
      if ("text" in reply) return reply;
      throw new Refusal(
        "bad_input",
        "This is a collection: say which task, with `task` or --task.",
        "`holdout task` lists them.",
      );
    },
    requirements: (signal) => call("GET", "/v1/requirements", signal),
    localCheckTerms: (signal) => call("GET", "/v1/local-check", signal),
    image: (signal) => receive(requestFor("GET", "/v1/image", signal)),
    query: ({ submission_id, ...rest } = {}, signal) =>
      call("GET", pathOf(submission_id) + searchOf(rest), signal),
    reserve: (input = {}, signal) => call("POST", pathOf(), signal, input),
    attest: (id, signal) => call("GET", `${pathOf(id)}/attestation`, signal),
    cancel: (id, signal, { unlessUploaded } = {}) =>
      call("DELETE", pathOf(id) + searchOf({ unless_uploaded: unlessUploaded }), signal),
  };
}

/** People also paste the address that they gave their MCP client. */
export function baseOf(address: string): string {
  const url = URL.parse(address.trim());
  if (url && /^https?:$/.test(url.protocol)) return url.origin + url.pathname.replace(/(\/mcp)?\/?$/, "");
  throw new Refusal(
    "bad_input",
    `"${address}" is not an http or https URL.`,
    "Give the validator's address, such as https://holdout.example.com.",
  );
}

const pathOf = (id?: string): string =>
  `/v1/submissions${id === undefined ? "" : `/${encodeURIComponent(id)}`}`;

function searchOf(fields: Record<string, number | boolean | undefined>): string {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  return given.length ? `?${given.map(([name, value]) => `${name}=${value}`).join("&")}` : "";
}
