/** The folders and processes of one row. Programs get no environment or login of the caller's. */
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { packagePath } from "../../server/support/package.js";
import { type ProcessOptions, runProcess, startProcess } from "../../server/support/process.js";

export const HOLDOUT = [process.execPath, packagePath("dist/clients/cli/main.js")];

export interface Service {
  pid: number;
  /** The first group of the pattern that it was awaited by. */
  found: string;
  stop: () => Promise<void>;
}

export interface Lab {
  folder(files?: Record<string, string>): string;
  /** Gives stdout, and throws unless the program succeeds. */
  run(argv: readonly string[], options?: ProcessOptions): Promise<string>;
  /** Starts a program, and waits until it prints `ready`. */
  start(argv: readonly string[], ready: RegExp): Promise<Service>;
}

export async function withLab<Result>(use: (lab: Lab) => Promise<Result>): Promise<Result> {
  const root = mkdtempSync(join(tmpdir(), "holdout-bench-"));
  const env = {
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    HOME: root,
    LANG: "C.UTF-8",
  };
  const stops: Service["stop"][] = [];

  function folder(files: Record<string, string> = {}): string {
    const dir = mkdtempSync(join(root, "folder-"));
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(dir, path)), { recursive: true });
      writeFileSync(join(dir, path), text);
    }
    return dir;
  }

  const run: Lab["run"] = async (argv, options) => {
    const { exitCode, stdout, stderr } = await runProcess(argv, {
      ...options,
      env: { ...env, ...options?.env },
    });
    if (exitCode !== 0) throw new Error(`${argv.join(" ")} failed:\n${(stderr + stdout).slice(-2000)}`);
    return stdout;
  };

  const start: Lab["start"] = (argv, ready) => {
    const running = startProcess(argv, { env, cwd: root, keepBytes: 4096 });
    const stop = async (): Promise<void> => {
      running.stop();
      await running.result;
    };
    stops.push(stop);
    return new Promise((resolve, reject) => {
      const look = (chunk: Buffer): void => {
        const found = ready.exec(chunk.toString());
        if (found) resolve({ pid: running.child.pid as number, found: found[1] ?? "", stop });
      };
      for (const stream of [running.child.stdout, running.child.stderr]) stream.on("data", look);
      running.result.then(({ stderr }) => reject(new Error(`${argv.join(" ")} ended:\n${stderr}`)), reject);
    });
  };

  /** The services lead process groups of their own, so Ctrl-C does not reach them. */
  const interrupt = (): void => void cleanUp().finally(() => process.exit(130));
  async function cleanUp(): Promise<void> {
    process.off("SIGINT", interrupt);
    await Promise.allSettled(stops.map((stop) => stop()));
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
  process.on("SIGINT", interrupt);
  return use({ folder, run, start }).finally(cleanUp);
}
