/** A script runs as its deliverable's install: once, in a writable copy of the image, with no test in reach. */

import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { shellWords } from "../../sandbox/protocol.js";
import type { Sandbox, Scratch, WritableImage } from "../../sandbox/types.js";
import { Refusal } from "../../support/refusal.js";
import { artifactsOf, REPORTS_DIR, SOLUTION_DIR, type VerifierTerms } from "../../task/settings/verifier.js";
import type { Limits } from "../../task/sheet.js";
import { type Unpacker, unpackProgram } from "../install.js";
import type { Commands } from "../types.js";

export interface ScriptTask {
  sandbox: Sandbox;
  terms: VerifierTerms;
  limits: Limits;
}

/** Stands for an upload that does nothing. */
export const NO_SCRIPT = { zip: "", sha256: "" };

const OUTBOX = "/run/holdout/artifacts";

/** The artifacts lie beside an installed deliverable's folder. */
export const artifactsBeside = (dir: string): string => join(dir, "../artifacts");

/** The script may have replaced `cp`, or written to the outbox itself. Whatever is there is checked later. */
function wrapper(terms: VerifierTerms): string {
  const collect = artifactsOf(terms).map((path, index) => {
    const from = shellWords([path]);
    return `if [ -d ${from} ]; then cp -a ${from}/. ${OUTBOX}/${index}; else cp -a ${from} ${OUTBOX}/${index}; fi 2>/dev/null`;
  });
  return [
    `mkdir -p ${REPORTS_DIR} "$1" && cd "$1" || exit`,
    'own=; for name in USAGE.md solve.sh; do [ -e $name ] || own="$own $name"; done',
    `cp -Rf ${SOLUTION_DIR}/. . && /bin/sh -c "$2" && /bin/sh -c "$3" || exit`,
    "rm -f $own",
    ...collect,
    "exit 0",
  ].join("\n");
}

export const scriptUnpacker =
  ({ sandbox, terms, limits }: ScriptTask): Unpacker =>
  async (deliverable) => {
    const scratch = await sandbox.scratch();
    let root: WritableImage | undefined;
    const remove = async (): Promise<void> => {
      await Promise.all([scratch.remove(), root?.remove()]);
    };
    const files = join(scratch.path, "files");
    const folder: Scratch = { ...scratch, path: files, remove };
    try {
      const outbox = artifactsBeside(files);
      for (const path of [files, outbox]) await mkdir(path);
      const { run, install = ":" }: Commands =
        deliverable === NO_SCRIPT ? { run: ":" } : await unpackProgram(deliverable, files, limits);
      await folder.share();
      root = await writableCopy(sandbox);
      const mounts = [
        { source: files, target: SOLUTION_DIR },
        { source: outbox, target: OUTBOX, writable: true },
      ];
      const command = ["/bin/sh", "-c", wrapper(terms), "sh", terms.workdir, install, run];
      return { folder, run, install: { command, mounts, root } };
    } catch (error) {
      await remove();
      throw error;
    }
  };

export function writableCopy(sandbox: Sandbox, layer?: string): Promise<WritableImage> {
  if (sandbox.writableImage) return sandbox.writableImage(layer);
  throw new Refusal(
    "sandbox_unavailable",
    "This task's script runs only in a sandbox with its image, and there is none here.",
    "Leave out --local.",
  );
}
