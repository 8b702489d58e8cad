/** Reading a run's files. A path or link from a manifest or a caller never leads out of the run. */
import { createReadStream, existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from "node:fs";
import { open } from "node:fs/promises";
import { join, posix } from "node:path";
import { StringDecoder } from "node:string_decoder";
import { z } from "zod";
import { sha256, sha256OfFile } from "../../server/support/digest.js";
import { TEXT_PAGE_CHARACTERS } from "../../server/support/paging.js";
import { isSystemFile, isWithin, leadsOut } from "../../server/support/paths.js";
import { Refusal } from "../../server/support/refusal.js";
import { readText, truncate } from "../../server/support/text.js";

const NEWLINE = 0x0a;

/** Where the file `path` really is, provided that this is inside `dir`. */
export function fileInside(dir: string, path: string): string {
  const shown = truncate(path, 200);
  const outside = new Refusal(
    "forbidden",
    `${shown} leads outside its folder.`,
    "Give a relative path, without `..`.",
  );
  if (leadsOut(path)) throw outside;
  const real = existsSync(join(dir, path)) ? realpathSync(join(dir, path)) : undefined;
  if (real && !isWithin(dir, real)) throw outside;
  if (real && lstatSync(real).isFile()) return real;
  throw new Refusal("not_found", `There is no file ${shown}.`, "The run's manifest lists its files.");
}

export const readDocument = (dir: string, path: string): string => readText(fileInside(dir, path));

/** The file at `path`, or every file under it. A link counts as a file, and is not followed. */
export function filesUnder(dir: string, path: string): string[] {
  const stats = leadsOut(path) ? undefined : lstatSync(join(dir, path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.isFile() || stats?.isSymbolicLink() ? [posix.normalize(path)] : [];
  return readdirSync(join(dir, path))
    .filter((name) => !isSystemFile(name) && name !== ".git")
    .sort()
    .flatMap((name) => filesUnder(dir, posix.join(path, name)));
}

/** Undefined if there is no such file. A link is pinned by where it points. */
export async function hashOf(dir: string, path: string): Promise<string | undefined> {
  const file = join(dir, path);
  const stats = leadsOut(path) ? undefined : lstatSync(file, { throwIfNoEntry: false });
  if (stats?.isSymbolicLink()) return sha256(`link to ${readlinkSync(file)}`);
  return stats?.isFile() ? sha256OfFile(file) : undefined;
}

export const FilePage = z.object({
  start_line: z.int(),
  end_line: z.int(),
  total_lines: z.int(),
  content: z.string(),
  next_cursor: z.int().nullable().describe("Repeat the call with this `cursor` to read on; null at the end."),
});

export interface PageWanted {
  start_line?: number;
  end_line?: number;
  /** A position in bytes. */
  cursor?: number;
}

/** As many whole lines as fit a page, or a part of one longer line. The file is never held whole. */
export async function readPage(file: string, wanted: PageWanted): Promise<z.output<typeof FilePage>> {
  const { from, to, firstLine, totalLines } = await locate(file, wanted);
  const handle = await open(file);
  const buffer = Buffer.alloc(Math.max(0, Math.min(to - from, TEXT_PAGE_CHARACTERS)));
  await handle.read({ buffer, position: from }).finally(() => handle.close());
  if (buffer.includes(0)) {
    throw new Refusal("bad_input", "That file is not text.", "Open it in a checkout of the repository.");
  }

  const isLast = from + buffer.length >= to;
  const page = isLast
    ? buffer
    : buffer.subarray(0, buffer.lastIndexOf(NEWLINE) + 1 || wholeCharacters(buffer));
  const content = page.toString().replace(/\r?\n$/, "");
  return {
    start_line: firstLine,
    end_line: Math.min(totalLines, firstLine + content.split("\n").length - 1),
    total_lines: totalLines,
    content,
    next_cursor: isLast ? null : from + page.length,
  };
}

/** How many bytes of `buffer` come before a character that its end cuts in two. */
function wholeCharacters(buffer: Buffer): number {
  return Math.min(buffer.length, Buffer.byteLength(new StringDecoder().write(buffer)));
}

async function locate(file: string, { start_line = 1, end_line = Infinity, cursor = 0 }: PageWanted) {
  const found = { from: cursor, to: Infinity, firstLine: 1, totalLines: 0 };
  let size = 0;
  let lineStart = 0;
  for await (const chunk of createReadStream(file) as AsyncIterable<Buffer>) {
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) {
      lineStart = size + at + 1;
      found.totalLines++;
      if (found.totalLines < start_line) found.from = Math.max(cursor, lineStart);
      if (lineStart <= found.from) found.firstLine++;
      if (found.totalLines === end_line) found.to = lineStart;
    }
    size += chunk.length;
  }
  if (lineStart < size) found.totalLines++;
  if (start_line > Math.min(end_line, found.totalLines || 1)) {
    const hint = `Give lines from 1 to ${found.totalLines}, with start_line at most end_line.`;
    throw new Refusal("bad_input", "The file has no such range of lines.", hint);
  }
  return { ...found, to: Math.min(found.to, size) };
}
