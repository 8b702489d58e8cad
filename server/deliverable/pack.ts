import {
  closeSync,
  createReadStream,
  lstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
} from "node:fs";
import { join } from "node:path";
import { MB } from "../support/bytes.js";
import { unreadable } from "../support/text.js";
import { pacer } from "../support/turns.js";
import { type LeftOut, selectFiles } from "./select.js";
import { type ZipWriter, zipWriter } from "./writer.js";

export interface PackOptions {
  /** Globs for what to pack although a .gitignore names it. */
  include?: readonly string[];
  signal?: AbortSignal;
}

export interface Packed {
  files: number;
  leftOut: LeftOut[];
}

const MODE = { folder: 0o040755, link: 0o120777, executable: 0o100755, plain: 0o100644 };

/** Zips a folder to `zipPath`: never `.git`, `.holdout` or `.env*`, and links as links. */
export async function packFolder(
  dir: string,
  zipPath: string,
  { include = [], signal }: PackOptions = {},
): Promise<Packed> {
  const root = realpathSync(dir);
  const pace = pacer();
  let file: number | undefined;
  try {
    const { paths, leftOut } = selectFiles(root, include);
    file = openSync(zipPath, "w"); // only now, in case it lies inside the folder
    const zip = zipWriter(file, signal);
    for (const path of paths) {
      await add(zip, path, join(root, path));
      await pace();
      signal?.throwIfAborted();
    }
    zip.finish();
    return { files: paths.length, leftOut };
  } catch (error) {
    const { path } = error as NodeJS.ErrnoException;
    throw path?.startsWith(root) ? unreadable(path, error) : error;
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

function add(zip: ZipWriter, name: string, path: string): Promise<void> {
  const stats = lstatSync(path);
  if (stats.isDirectory()) return zip.add(name, MODE.folder, Buffer.alloc(0));
  if (stats.isSymbolicLink()) return zip.add(name, MODE.link, readlinkSync(path, "buffer"));

  // Windows has no executable bit, and a `run: ./solve` from there must still work.
  const mode = stats.mode & 0o100 || process.platform === "win32" ? MODE.executable : MODE.plain;
  return zip.add(
    name,
    mode,
    stats.size <= MB ? readFileSync(path) : createReadStream(path, { highWaterMark: MB }),
  );
}
