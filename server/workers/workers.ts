/** Who may call. Tokens are shown once and stored only as hashes. */
import { writeDurably } from "../../benchmark-store/durable-file.js";
import type { Audit } from "../audit/audit.js";
import { type Clock, isoTime } from "../support/clock.js";
import { type Db, transactional } from "../support/database.js";
import { sha256 } from "../support/digest.js";
import { type ListPage, type PageRequest, pageRows } from "../support/paging.js";
import { Refusal } from "../support/refusal.js";
import { newToken } from "../support/token.js";

export interface Caller {
  kind: "owner" | "worker";
  name: string;
  /** For a token from a project that joined a collection. */
  onlyTask?: string;
  /** A worker's: it opens the task's public files and nothing else. */
  downloadToken?: string;
}

export const OWNER: Caller = { kind: "owner", name: "owner" };

/**
 * An agent's MCP client holds the worker's token, and its shell does not. So the shell is given a download token,
 * which is the token's hash and ends with it. Whoever can read that hash in the database has the public files already.
 */
const DOWNLOAD_PREFIX = "holdout_download_";

export interface Worker {
  seq: number;
  name: string;
  token_sha256: string | null;
  budget: number | null;
  refills_daily: 0 | 1;
  granted_budget: number;
  granted_attempts: number;
  created_at: string;
  saw_hidden_at: string | null;
  tasks: string | null;
}

export interface NewWorker {
  name: string;
  budget?: number;
  /** In place of `budget`: this many in any 24 hours. */
  per_day?: number;
  /** The only tasks that it may use. */
  tasks?: string[];
}

export interface IssuedToken {
  name: string;
  token: string;
}

export interface Workers {
  add(worker: NewWorker): IssuedToken;
  get: (name: string) => Worker;
  list(request: PageRequest): ListPage<Worker>;
  /** Replaces a worker's token, which also brings a revoked worker back. */
  rotate(name: string): IssuedToken;
  revoke(name: string): void;
  /** False for a worker who is revoked, or unknown. */
  isActive: (name: string) => boolean;
  grant: (name: string, more: { budget?: number; attempts?: number }) => void;
  /** The only tasks that the worker may use, or null for all. */
  tasksOf(name: string): string[] | null;
  assign(name: string, tasks: string[] | null): void;
  /** Replaces the owner's token, and writes it to `file`. */
  rotateOwnerToken(file: string): Promise<string>;
  /** Changes whenever the owner's token does. */
  ownerTokenSha256(): string | null;
  identify(token: string): Caller | undefined;
  /** The worker whose download token this is. */
  identifyDownload(token: string): Caller | undefined;
}

export function createWorkers({ db, audit, clock }: { db: Db; audit: Audit; clock: Clock }): Workers {
  const byName = db.prepare<[string], Worker>("SELECT * FROM workers WHERE name = ?");
  const nameByToken = db.prepare<[string], string>("SELECT name FROM workers WHERE token_sha256 = ?").pluck();
  const selectByTaskToken = db.prepare<[string], Caller>(
    "SELECT 'worker' AS kind, worker AS name, task AS onlyTask FROM task_tokens WHERE token_sha256 = ?",
  );
  const selectPage = db.prepare<[number, number], Worker>(
    "SELECT * FROM workers WHERE seq > ? ORDER BY seq LIMIT ?",
  );
  const selectOwnerToken = db.prepare<[], string | null>("SELECT owner_token_sha256 FROM service").pluck();
  const insert = db.prepare(
    "INSERT INTO workers (name, token_sha256, budget, refills_daily, created_at, tasks) VALUES (?, ?, ?, ?, ?, ?)",
  );
  const selectActive = db.prepare(
    "SELECT 1 FROM workers WHERE name = ? AND (token_sha256 IS NOT NULL OR name IN (SELECT worker FROM task_tokens))",
  );
  const setToken = db.prepare("UPDATE workers SET token_sha256 = ? WHERE name = ?");
  const addGrant = db.prepare(
    "UPDATE workers SET granted_budget = granted_budget + ?, granted_attempts = granted_attempts + ? WHERE name = ?",
  );

  const record = (type: string, subject: string, details?: Record<string, unknown>): void =>
    audit.append({ type, actor: OWNER.name, subject, details });

  function get(name: string): Worker {
    const worker = byName.get(name);
    if (worker) return worker;
    throw new Refusal(
      "not_found",
      `There is no worker named ${name}.`,
      "List them: holdout admin workers list",
    );
  }

  const add = transactional(db, ({ name, budget, per_day, tasks }: NewWorker): IssuedToken => {
    if (byName.get(name)) {
      throw new Refusal(
        "already_exists",
        `A worker named ${name} exists.`,
        "Choose another name, or rotate its token.",
      );
    }
    const token = newToken("worker");
    insert.run(
      name,
      sha256(token),
      per_day ?? budget ?? null,
      Number(per_day !== undefined),
      isoTime(clock()),
      tasks ? JSON.stringify(tasks) : null,
    );
    record("worker.added", name, { budget, per_day, tasks });
    return { name, token };
  });

  const replaceToken = transactional(db, (name: string, token: string | null): string => {
    const worker = get(name);
    setToken.run(token && sha256(token), worker.name);
    db.prepare("DELETE FROM task_tokens WHERE worker = ?").run(worker.name);
    record(token ? "worker.rotated" : "worker.revoked", worker.name);
    return worker.name;
  });

  const setOwnerToken = transactional(db, (token: string): void => {
    db.prepare("UPDATE service SET owner_token_sha256 = ?").run(sha256(token));
    record("owner.rotated", OWNER.name);
  });

  function workerByHash(hash: string): Caller | undefined {
    const name = nameByToken.get(hash);
    const caller: Caller | undefined =
      name === undefined ? selectByTaskToken.get(hash) : { kind: "worker", name };
    return caller && { ...caller, downloadToken: DOWNLOAD_PREFIX + hash };
  }

  return {
    add,
    get,
    list: ({ cursor = 0, limit }) => pageRows(selectPage.all(cursor, limit + 1), limit, ({ seq }) => seq),
    rotate(name) {
      const token = newToken("worker");
      return { name: replaceToken(name, token), token };
    },
    isActive: (name) => selectActive.get(name) !== undefined,
    revoke: (name) => void replaceToken(name, null),
    grant: transactional(db, (name, { budget = 0, attempts = 0 }) => {
      const worker = get(name);
      addGrant.run(budget, attempts, worker.name);
      record("worker.granted", worker.name, { budget, attempts });
    }),
    tasksOf: (name) => JSON.parse(get(name).tasks ?? "null") as string[] | null,
    assign: transactional(db, (name, tasks) => {
      const worker = get(name);
      db.prepare("UPDATE workers SET tasks = ? WHERE name = ?").run(
        tasks && JSON.stringify(tasks),
        worker.name,
      );
      record("worker.assigned", worker.name, { tasks });
    }),
    async rotateOwnerToken(file) {
      const token = newToken("owner");
      await writeDurably(file, `${token}\n`, 0o600);
      setOwnerToken(token);
      return token;
    },
    ownerTokenSha256: () => selectOwnerToken.get() ?? null,
    identify(token) {
      const hash = sha256(token);
      return workerByHash(hash) ?? (hash === selectOwnerToken.get() ? OWNER : undefined);
    },
    identifyDownload: (token) =>
      token.startsWith(DOWNLOAD_PREFIX) ? workerByHash(token.slice(DOWNLOAD_PREFIX.length)) : undefined,
  };
}
