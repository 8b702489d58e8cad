import {
  closeSync,
  createReadStream,
  lstatSync,
  openSync,
  readFileSync,
  readlinkSync,
  realpathSync,
} from "node:fs";
import { basename, join } from "node:path";
import { MB } from "../support/bytes.js";
import { Refusal } from "../support/refusal.js";
import { decodeText, unreadable } from "../support/text.js";
import { pacer } from "../support/turns.js";
import { asMainFile, LANGUAGES, languageOf, type SourceFile } from "./languages.js";
import { predictionsEnding } from "./rules.js";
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

/** Zips one source file to `zipPath`, with a USAGE.md for the language that its ending names. Predictions go alone. */
export async function packSourceFile(path: string, zipPath: string): Promise<Packed> {
  if (predictionsEnding(path)) {
    await writeZip(zipPath, (zip) => add(zip, basename(path), realpathSync(path)));
    return { files: 1, leftOut: [] };
  }
  const language = languageOf(path);
  if (!language) {
    const known = LANGUAGES.map(({ name, endings }) => `${name} (${endings[0]})`).join(", ");
    throw new Refusal(
      "bad_input",
      `${path} is not a zip, a patch or a source file with a known ending.`,
      `One file may be in ${known}. For anything else, submit a folder with a USAGE.md.`,
    );
  }
  const bytes = readFileSync(path);
  // Compilers put up with a comment in an older encoding, but none of them reads UTF-16.
  if (bytes[0] === 0xff || bytes[0] === 0xfe) decodeText(bytes, path);
  const main = asMainFile({ name: basename(path), bytes }, language);
  await packProgram([main], language.commands([main]), zipPath);
  return { files: 1, leftOut: [] };
}

/** Zips `files` with a USAGE.md that holds `commands`. */
export async function packProgram(
  files: readonly SourceFile[],
  commands: { install?: string; run: string },
  zipPath: string,
): Promise<void> {
  const lines = Object.entries(commands).map(([key, line]) => `${key}: ${JSON.stringify(line)}\n`);
  const usage = { name: "USAGE.md", bytes: Buffer.from(`---\n${lines.join("")}---\n`) };
  await writeZip(zipPath, async (zip) => {
    for (const { name, bytes } of [usage, ...files]) await zip.add(name, MODE.executable, bytes);
  });
}

async function writeZip(zipPath: string, fill: (zip: ZipWriter) => Promise<void>): Promise<void> {
  const file = openSync(zipPath, "w");
  try {
    const zip = zipWriter(file);
    await fill(zip);
    zip.finish();
  } finally {
    closeSync(file);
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
