import type { Installed, InstallFailure } from "../types.js";

const MAX_IDLE = 4;

/** Undefined while its zip has yet to arrive. */
export type Installation = Installed | InstallFailure | undefined;

interface Entry {
  installing: Promise<Installation>;
  users: number;
}

/** A runner installs a deliverable once, and keeps the few that it used last. */
export function createInstallCache() {
  /** Least recently used first. */
  const entries = new Map<string, Entry>();

  async function evict(): Promise<void> {
    const stale = [...entries].filter(([, { users }]) => users === 0).slice(0, -MAX_IDLE);
    for (const [key] of stale) entries.delete(key);
    for (const [, { installing }] of stale) {
      const installed = await installing;
      if (installed?.ok) await installed.dispose();
    }
  }

  return async function withInstalled<Result>(
    key: string,
    install: () => Promise<Installation>,
    use: (installation: Installation) => Promise<Result>,
  ): Promise<Result> {
    const entry = entries.get(key) ?? { installing: install(), users: 0 };
    entries.delete(key);
    entries.set(key, entry);
    entry.users++;
    let installation: Installation;
    try {
      installation = await entry.installing;
      return await use(installation);
    } finally {
      entry.users--;
      if (!installation?.ok && entries.get(key) === entry) entries.delete(key);
      await evict();
    }
  };
}
