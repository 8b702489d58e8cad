/**
 * Whom sandboxes run as. An ordinary user's run as that user. Root's would keep their capabilities and
 * escape the limit on processes, so they run under an id of their own, which no account or daemon shares.
 */
import { statSync } from "node:fs";
import { ancestors, outerFirst } from "./bubblewrap.js";

/** Within the range that containers map, and left unassigned by Debian and systemd. */
export const SANDBOX_ID = 65530;

export const isRoot = (): boolean => process.getuid?.() === 0;

/** Whether the sandbox's user can enter this folder or run this file, given that the server can. */
export const isOpenToSandbox = (path: string): boolean => !isRoot() || (statSync(path).mode & 0o001) !== 0;

/**
 * Bubblewrap mounts only what its user can reach, and root's Node.js or virtual environment often lies
 * under a private home. These arguments make a view of the host in which each closed folder on the way
 * is replaced by an open one that holds only `paths` and `alsoKept`. None are needed if the way is open.
 */
export function argsToReach(paths: readonly string[], alsoKept: readonly string[]): string[] {
  const closed = [...new Set(paths.flatMap(ancestors))].filter((folder) => !isOpenToSandbox(folder));
  if (closed.length === 0) return [];
  const behindClosed = [...paths, ...alsoKept].filter((path) =>
    ancestors(path).some((folder) => closed.includes(folder)),
  );
  const layers = [
    ...behindClosed.flatMap(ancestors).map((path) => ({ path, args: ["--dir", path] })),
    ...closed.map((path) => ({ path, args: ["--tmpfs", path] })),
    ...behindClosed.map((path) => ({ path, args: ["--bind", path, path] })),
  ];
  return ["--dev-bind", "/", "/", ...layers.sort(outerFirst).flatMap((layer) => layer.args)];
}
