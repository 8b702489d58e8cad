import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { textValue, type Value } from "../../../benchmark-store/test.js";
import type { Mount, Sandbox } from "../../sandbox/types.js";
import type { Batch } from "./batch.js";

const INPUTS_DIR = "/inputs";
const FILE_NAME = /"([0-9a-f]{64}[^"\\]*)"/g;

/** Mounts the files that `inputs` name, read-only and under random names, and puts those paths in the inputs. */
export async function withInputFiles<Result>(
  sandbox: Sandbox,
  { inputs, files }: Pick<Batch, "inputs" | "files">,
  use: (inputs: Value[], mounts: Mount[]) => Promise<Result>,
): Promise<Result> {
  if (Object.keys(files).length === 0) return use(inputs, []);

  const scratch = await sandbox.scratch();
  try {
    const paths = new Map<string, string>();
    for (const [name, bytes] of Object.entries(files)) {
      const randomName = randomUUID() + extname(name);
      await writeFile(join(scratch.path, randomName), bytes);
      paths.set(name, textValue(`${INPUTS_DIR}/${randomName}`));
    }
    await scratch.share();
    const withPaths = (input: Value): Value =>
      typeof input === "string" ? input.replace(FILE_NAME, (text, name) => paths.get(name) ?? text) : input;
    return await use(inputs.map(withPaths), [{ source: scratch.path, target: INPUTS_DIR }]);
  } finally {
    await scratch.remove();
  }
}
