/** The keys of `benchmark` that say how its files are read, where that cannot be told from the files. */
import { z } from "zod";

/** The encoding under which a folder's files are kept exactly as they are. */
export const BYTES = "bytes";

function isEncoding(label: string): boolean {
  try {
    return label === BYTES || Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
}

export const READING_FIELDS = {
  encoding: z
    .string()
    .overwrite((label) =>
      label
        .toLowerCase()
        .replace(/^latin[-_]1$/, "latin1")
        .replace(/^utf-?8-sig$/, "utf-8"),
    )
    .refine(isEncoding, "must be an encoding such as utf-8, utf-16le, windows-1252 or shift_jis, or bytes.")
    .default("utf-8")
    .describe("The encoding of the tests and examples. `bytes` keeps a folder's files exactly as they are."),
  key: z
    .string()
    .nullable()
    .default(null)
    .describe(
      "The JSON key, such as `data.test`, or the worksheet that holds the tests, if there are several.",
    ),
  header: z
    .boolean()
    .nullable()
    .default(null)
    .describe("Whether a table whose columns are given by number has a header. By default its rows tell."),
  quotes: z
    .boolean()
    .nullable()
    .default(null)
    .describe("Whether quotes enclose a table's cells, or are part of them. By default its rows tell."),
};
