/**
 * The owner's operations from the command line. One process at a time may change a project, so they
 * go through the admin API while `serve` runs, and otherwise run here.
 */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Readable } from "node:stream";
import { stringify } from "lossless-json";
import type { z } from "zod";
import { type OperationName, type OperationNamed, operations } from "../../server/api/operations.js";
import { pathFieldsOf } from "../../server/protocol/fields.js";
import { type Declaration, invoke, type Operation, type Route } from "../../server/protocol/operation.js";
import { tryLock } from "../../server/support/database.js";
import { isRefusal, Refusal } from "../../server/support/refusal.js";
import { readText } from "../../server/support/text.js";
import { collectionAround, taskNameOf } from "../../server/task/collection.js";
import { layoutOf, servedUrl } from "../../server/task/layout.js";
import { OWNER } from "../../server/workers/workers.js";
import { baseOf } from "../sdk/api.js";
import { receive, send } from "../sdk/http.js";

export interface Owner {
  call<Name extends OperationName>(
    name: Name,
    input: z.input<OperationNamed<Name>["input"]> & { task?: string },
  ): Promise<z.output<OperationNamed<Name>["output"]>>;
}

type Call = (operation: Operation<never>, input: Record<string, unknown>) => Promise<unknown>;

/** Outside a project's folder, `HOLDOUT_URL` and `HOLDOUT_TOKEN` name the server and its owner. */
export async function withOwner<Result>(
  dir: string,
  use: (owner: Owner) => Promise<Result>,
): Promise<Result> {
  const around = collectionAround(dir);
  if (around && existsSync(around.databaseFile))
    return withOwner(around.dir, (owner) => use(aboutTask(owner, taskNameOf(resolve(dir)))));
  const layout = layoutOf(dir);
  const { HOLDOUT_URL, HOLDOUT_TOKEN } = process.env;
  if (HOLDOUT_URL && !existsSync(layout.stateDir)) {
    return use(ownerBy(overHttp(baseOf(HOLDOUT_URL), HOLDOUT_TOKEN))).catch((error: unknown) => {
      if (!isRefusal(error, "forbidden")) throw error;
      const hint = "Run this in the project's folder, or set HOLDOUT_TOKEN to the owner's token.";
      throw new Refusal("forbidden", error.message, hint);
    });
  }

  const url = servedUrl(layout);
  if (url && isLocked(layout.lockFile)) {
    const token = existsSync(layout.ownerTokenFile) ? readText(layout.ownerTokenFile).trim() : HOLDOUT_TOKEN;
    return use(ownerBy(overHttp(url, token)));
  }

  const { openValidator } = await import("../../server/app.js");
  const app = openValidator({ dir, env: process.env });
  try {
    const context = { ...app, caller: OWNER, baseUrl: "" };
    return await use(
      ownerBy((operation, input) => invoke(operation as Operation<typeof context>, context, input)),
    );
  } finally {
    await app.close();
  }
}

/** In a task's own folder, a call is about that task. */
const aboutTask = (owner: Owner, task: string): Owner =>
  ownerBy((operation, input) =>
    owner.call(
      operation.name as OperationName,
      ("task" in operation.input.shape ? { task, ...input } : input) as never,
    ),
  );

/** A killed server leaves its address behind, but not its lock. */
function isLocked(lockFile: string): boolean {
  const lock = tryLock(lockFile);
  lock?.release();
  return !lock;
}

const ownerBy = (call: Call): Owner => ({
  call: (name, input) =>
    call(operations.find((operation) => operation.name === name) as Operation<never>, input) as never,
});

const overHttp =
  (baseUrl: string, token = ""): Call =>
  (operation: Declaration, input): Promise<object | Readable> => {
    const route = operation.http?.[0] as Route;
    const path = route.url.replace(/:(\w+)/g, (_, name: string) => encodeURIComponent(String(input[name])));
    const url = new URL(baseUrl + path);

    const rest = Object.entries(input).filter(
      ([name, value]) => value !== undefined && !pathFieldsOf(route).includes(name),
    );
    if (route.method !== "POST") for (const [name, value] of rest) url.searchParams.set(name, String(value));
    const body = route.method === "POST" ? stringify(Object.fromEntries(rest)) : undefined;
    const request = {
      method: route.method,
      url,
      body,
      headers: { authorization: `Bearer ${token}` },
      idleTimeoutMs: 0,
    };
    return operation.produces ? receive(request) : send(request);
  };
