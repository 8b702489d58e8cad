/** Takes the workers of a project that has been served alone into a collection. Its history stays in its own store. */
import type { Audit } from "../../audit/audit.js";
import { type Db, transactional } from "../../support/database.js";
import { plural } from "../../support/text.js";
import type { Worker, Workers } from "../../workers/workers.js";

interface Dependencies {
  /** The collection's. */
  db: Db;
  audit: Audit;
  workers: Workers;
}

/**
 * Workers are matched by name, and one that is new to the collection may use this task alone. An old token
 * goes on working, for this task alone. Gives a warning if a name was taken. It is safe to repeat.
 */
export function joinWorkers(
  { db, audit, workers }: Dependencies,
  task: string,
  taskDb: Db,
): string | undefined {
  const joining = taskDb.prepare<[], Worker>("SELECT * FROM workers ORDER BY seq").all();
  const find = db.prepare<[string], Worker>("SELECT * FROM workers WHERE name = ?");
  const merged: string[] = [];

  function add({ name, token_sha256, created_at }: Worker): void {
    db.prepare(
      `INSERT INTO workers (name, token_sha256, refills_daily, created_at, tasks)
       VALUES (?, ?, 0, ?, ?)`,
    ).run(name, token_sha256, created_at, JSON.stringify([task]));
    audit.append({ type: "worker.joined", actor: "owner", subject: name, details: { task } });
  }

  function merge({ name, token_sha256 }: Worker, known: Worker): void {
    const limit = workers.tasksOf(name);
    if (token_sha256 && limit && !limit.includes(task)) workers.assign(name, [...limit, task]);
    if (token_sha256 && known.token_sha256 && token_sha256 !== known.token_sha256)
      db.prepare("INSERT OR REPLACE INTO task_tokens VALUES (?, ?, ?)").run(token_sha256, known.name, task);
    if (token_sha256 && token_sha256 !== known.token_sha256) merged.push(known.name);
    if (known.name === name) return;
    // The names differ in letter case.
    for (const table of ["submissions", "submission_tallies"])
      taskDb.prepare(`UPDATE ${table} SET worker = ? WHERE worker = ?`).run(known.name, name);
  }

  transactional(db, () => {
    for (const worker of joining) {
      const known = find.get(worker.name);
      if (known) merge(worker, known);
      else add(worker);
      db.prepare("UPDATE workers SET saw_hidden_at = coalesce(saw_hidden_at, ?) WHERE name = ?").run(
        worker.saw_hidden_at,
        worker.name,
      );
    }
  })();
  // Otherwise a token that the collection revokes would work again if the task were added once more.
  taskDb.prepare("UPDATE workers SET token_sha256 = NULL WHERE token_sha256 NOT NULL").run();
  if (merged.length === 0) return undefined;
  return `The collection already had ${plural(merged.length, "worker")} named as the project's (${merged.join(", ")}), and takes them for the same. Each can read its namesake's submissions.`;
}
