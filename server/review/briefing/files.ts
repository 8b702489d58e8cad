/** The deliverable's files, as a role is first shown them. It spares the turns that listing and reading would take. */
import { isUtf8 } from "node:buffer";
import { type ListedFile, listFiles, readInside } from "../../deliverable/files.js";
import type { Review } from "../review.js";
import { printable } from "../tools/files.js";

const MAX_FILES = 200;
const MAX_FILE_BYTES = 20_000;
const MAX_TEXT_BYTES = 40_000;

/** Notes and hidden files are where agents keep their instructions, so a role reads those only if it chooses to. */
const NOT_CODE = /(^|\/)\.|\.md$/i;

interface FileList {
  files: (ListedFile & { text?: string })[];
  more_files: boolean;
}

export async function fileList({ workbench }: Review): Promise<FileList> {
  const files: ListedFile[] = [];
  for await (const file of listFiles(await workbench.files())) {
    if (files.length === MAX_FILES) return { files, more_files: true };
    files.push(file);
  }
  return { files, more_files: false };
}

/** The list, with the whole text of as many small files as fit. */
export async function filesWithText(review: Review): Promise<FileList> {
  const list = await fileList(review);
  const dir = await review.workbench.files();
  let room = MAX_TEXT_BYTES;
  for (const file of list.files) {
    if (file.kind !== "file" || NOT_CODE.test(file.path) || file.bytes > Math.min(room, MAX_FILE_BYTES))
      continue;
    const { bytes } = await readInside(dir, file.path, { length: file.bytes });
    if (!isUtf8(bytes)) continue;
    file.text = printable(bytes);
    room -= bytes.length;
  }
  return list;
}
