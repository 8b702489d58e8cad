/** An upload's files for its owner to read. Nothing is unpacked, and no link is followed. */
import { basename, dirname } from "node:path";
import { pacer } from "../support/turns.js";
import { withArchive } from "./archive.js";
import { readInside } from "./files.js";
import { layOut, walk } from "./layout.js";
import type { ZipLimits } from "./rules.js";

/** The name of an upload that is no zip, such as a patch. */
export const BARE_UPLOAD = "upload";

export interface UploadedFile {
  bytes: number;
  /** Its CRC-32, which only a zip declares. */
  checksum?: number;
}

export interface Upload {
  files: Map<string, UploadedFile>;
  /** The first `length` bytes of each file that was asked for, if it is there. */
  contents: Map<string, Buffer>;
}

export async function browseUpload(
  upload: string,
  limits: ZipLimits,
  { paths, length }: { paths: readonly string[]; length: number },
): Promise<Upload> {
  const { bytes, size } = await readInside(dirname(upload), basename(upload), { length });
  if (bytes.toString("latin1", 0, 2) !== "PK")
    return {
      files: new Map([[BARE_UPLOAD, { bytes: size }]]),
      contents: new Map(paths.includes(BARE_UPLOAD) ? [[BARE_UPLOAD, bytes]] : []),
    };

  const pace = pacer();
  return withArchive(upload, limits, pace, async (archive) => {
    const top = await layOut(archive.entries, limits, pace);
    const [only, ...others] = top.children.values();
    const root = only?.kind === "folder" && others.length === 0 ? only : top;
    const files = new Map(
      [...walk(root)].flatMap(({ names, item }) =>
        item.kind === "folder" ? [] : [[names.join("/"), item.entry] as const],
      ),
    );
    const contents = new Map<string, Buffer>();
    for (const path of paths) {
      const entry = files.get(path);
      if (entry) contents.set(path, await startOf(archive.content(entry), length));
    }
    return { files, contents };
  });
}

async function startOf(content: AsyncIterable<Uint8Array>, length: number): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let read = 0;
  for await (const chunk of content) {
    chunks.push(chunk);
    read += chunk.length;
    if (read >= length) break;
  }
  return Buffer.concat(chunks, Math.min(read, length));
}
