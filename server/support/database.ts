import { readdirSync, readFileSync } from "node:fs";
import Database from "better-sqlite3";
import { packagePath } from "./package.js";
import { codeOf, messageOf, Refusal } from "./refusal.js";

export type Db = Database.Database;

/** SQLite is a native module, which an install without scripts, or for another Node.js, lacks. */
function connect(file: string, options?: Database.Options): Db {
  try {
    return new Database(file, options);
  } catch (error) {
    if (!codeOf(error)?.startsWith("ERR_DLOPEN_") && !messageOf(error).includes("bindings file")) throw error;
    throw new Refusal(
      "wrong_state",
      "This install of Holdout has no SQLite built for this Node.js, so it cannot keep a project.",
      `Run \`npm rebuild better-sqlite3 --ignore-scripts=false\` in ${packagePath()}.`,
    );
  }
}

/** Opens a database, and applies the files of `migrations/<schema>/` that it has not had yet. */
export function openDatabase(file: string, schema: "holdout" | "runs", options?: Database.Options): Db {
  const migrations = readdirSync(packagePath("migrations", schema)).sort();
  const db = connect(file, options);
  const version = (): number => db.pragma("user_version", { simple: true }) as number;

  // Checked before any pragma writes, so that a newer version finds its database as it left it.
  if (version() > migrations.length) {
    const message = `${file} is from a newer Holdout: its format is ${version()}, and this one reads up to ${migrations.length}.`;
    db.close();
    throw new Refusal("wrong_state", message, "Upgrade Holdout. The database was left untouched.");
  }

  db.pragma("journal_mode = WAL");
  db.pragma("synchronous = FULL");
  db.pragma("foreign_keys = ON");
  if (version() < migrations.length) {
    db.transaction(() => {
      for (const name of migrations.slice(version())) {
        db.exec(readFileSync(packagePath("migrations", schema, name), "utf8"));
      }
      db.pragma(`user_version = ${migrations.length}`);
    }).immediate();
  }
  return db;
}

/** `change` as one transaction that takes the write lock at once. Transactions may nest. */
export function transactional<Args extends unknown[], Result>(
  db: Db,
  change: (...args: Args) => Result,
): (...args: Args) => Result {
  const transaction = db.transaction(change);
  return (...args) => transaction.immediate(...args);
}

export interface Lock {
  release: () => void;
}

/**
 * Takes a lock that the kernel frees when this process ends, however it ends, so none is ever
 * stale. Returns null while someone else holds it. Keep the result: a collected lock is released.
 */
export function tryLock(file: string): Lock | null {
  const db = connect(file, { timeout: 0 });
  try {
    db.pragma("journal_mode = MEMORY");
    db.exec("BEGIN EXCLUSIVE");
    return { release: () => void db.close() };
  } catch (error) {
    db.close();
    if (codeOf(error) === "SQLITE_BUSY") return null;
    throw error;
  }
}

/** The lock of the one process that may change a project's or a collection's state. */
export function requireLock({ dir, lockFile }: { dir: string; lockFile: string }): Lock {
  const lock = tryLock(lockFile);
  if (lock) return lock;
  throw new Refusal(
    "busy",
    `Another Holdout process is using ${dir}.`,
    "Stop it first: a project has one server.",
  );
}

/** Does `work` under a lock. While someone else holds it, refuses with the message `busy`. */
export async function withLock<Result>(
  file: string,
  busy: string,
  work: () => Promise<Result>,
): Promise<Result> {
  const lock = tryLock(file);
  if (!lock) throw new Refusal("busy", busy, "Wait for it to end, or stop it.");
  try {
    return await work();
  } finally {
    lock.release();
  }
}
