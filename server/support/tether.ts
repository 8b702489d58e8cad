import { type ChildProcess, spawn } from "node:child_process";

/**
 * Ends the process group that `child` leads if this process dies first, however it dies. A watcher
 * waits for its stdin to close, which the kernel sees to.
 */
export function killWithParent(child: ChildProcess): void {
  if (!child.pid) return;
  const watcher = spawn("/bin/sh", ["-c", 'read -r _; kill -9 "-$0"', String(child.pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watcher.on("error", () => {}); // Windows has neither the shell nor the group
  child.once("exit", () => watcher.kill());
}
