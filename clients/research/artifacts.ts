/** The files that `record --artifact` names. One that the command did not write is an earlier experiment's. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { isPrivateName } from "../../server/deliverable/select.js";
import { isWithin } from "../../server/support/paths.js";

/** Each file at or under `path`, with a stamp that any write to it changes. Links are followed. */
function stampsOf(path: string): [file: string, stamp: string][] {
  try {
    const stats = statSync(path, { bigint: true });
    if (stats.isFile()) return [[path, `${stats.ino} ${stats.size} ${stats.mtimeNs}`]];
    return readdirSync(path)
      .filter((name) => !isPrivateName(name))
      .flatMap((name) => stampsOf(join(path, name)));
  } catch {
    return []; // it is absent or unreadable, and is reported as missing
  }
}

/**
 * Call it before the command, and its result afterwards. That copies into `raw` what was written
 * meanwhile, and gives the artifacts of which nothing was.
 */
export function watchArtifacts(
  artifacts: readonly string[],
  cwd: string,
  raw: string,
): () => Promise<string[]> {
  const before = new Map(artifacts.flatMap((artifact) => stampsOf(resolve(cwd, artifact))));

  async function copy(from: string): Promise<boolean> {
    if (existsSync(from) && isWithin(raw, from)) return true; // it was written in place
    const written = stampsOf(from).filter(([file, stamp]) => before.get(file) !== stamp);
    let to = join(raw, basename(from));
    for (let number = 2; existsSync(to); number++) to = join(raw, `${number}-${basename(from)}`);
    for (const [file] of written) {
      const target = join(to, relative(from, file));
      await mkdir(dirname(target), { recursive: true });
      await copyFile(file, target);
    }
    return written.length > 0;
  }

  return async () => {
    const missing: string[] = [];
    for (const artifact of artifacts) {
      if (!(await copy(resolve(cwd, artifact)).catch(() => false))) missing.push(artifact);
    }
    return missing;
  };
}
