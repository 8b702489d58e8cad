import { packagePath } from "#server/support/package.js";
import { startProcess } from "#server/support/process.js";
import { tempDir } from "./files.js";

export const HOLDOUT = [process.execPath, packagePath("dist/clients/cli/main.js")];

/** Nothing of the caller's environment or login: system programs, and a home of its own. */
export const cleanEnv = (t, extra = {}) => ({
  PATH: `${process.execPath.replace(/\/[^/]+$/, "")}:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin`,
  HOME: tempDir(t),
  LANG: "C.UTF-8",
  ...extra,
});

/** Starts the built `holdout`, and stops it when the test ends. */
export function startCli(t, args, { env, ...options } = {}) {
  const running = startProcess([...HOLDOUT, ...args], { ...options, env: cleanEnv(t, env) });
  t.teardown(async () => {
    running.stop();
    await running.result;
  });
  return running;
}

/** Runs the built `holdout` to its end. */
export async function cli(t, args, options) {
  const result = await startCli(t, args, options).result;
  return { ...result, json: () => JSON.parse(result.stdout) };
}

/** Resolves with the first match of `pattern` in what a started process prints from now on. */
export function printed({ child, result }, pattern) {
  return new Promise((resolve, reject) => {
    let text = "";
    const look = (chunk) => {
      text += chunk;
      const found = pattern.exec(text);
      if (!found) return;
      for (const stream of [child.stdout, child.stderr]) stream.off("data", look);
      resolve(found);
    };
    for (const stream of [child.stdout, child.stderr]) stream.on("data", look);
    result.then(() => reject(new Error(`It ended without printing ${pattern}:\n${text}`)), reject);
  });
}
