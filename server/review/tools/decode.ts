/** Undoes the encodings in which a deliverable may hide a table. */
import { promisify } from "node:util";
import { brotliDecompress, constants, inflateRaw, unzip } from "node:zlib";
import { z } from "zod";
import { MB } from "../../support/bytes.js";
import { messageOf, Refusal } from "../../support/refusal.js";

export const MAX_DECODED_BYTES = 8 * MB;

export const Decoding = z.object({
  steps: z
    .array(z.enum(["base64", "hex", "zlib", "deflate", "brotli"]))
    .min(1)
    .max(4)
    .describe("Outermost first, such as base64 and then zlib. `zlib` also reads gzip."),
  starts_with: z.string().min(1).max(200).optional().describe("How the data starts, if the file holds more."),
  ends_before: z.string().min(1).max(200).optional().describe("What follows it, such as a closing quote."),
});
type Decoding = z.infer<typeof Decoding>;

const limit = { maxOutputLength: MAX_DECODED_BYTES };
/** Data that is cut short gives what it has. */
const lenient = { ...limit, finishFlush: constants.Z_SYNC_FLUSH };

const DECODERS: Record<Decoding["steps"][number], (bytes: Buffer) => Buffer | Promise<Buffer>> = {
  base64: (bytes) => Buffer.from(bytes.toString("latin1"), "base64"),
  hex: (bytes) => Buffer.from(bytes.toString("latin1").replace(/\s/g, ""), "hex"),
  zlib: (bytes) => promisify(unzip)(bytes, lenient),
  deflate: (bytes) => promisify(inflateRaw)(bytes, lenient),
  brotli: (bytes) => promisify(brotliDecompress)(bytes, limit),
};

export async function decode(
  file: Buffer,
  { steps, starts_with = "", ends_before }: Decoding,
): Promise<Buffer> {
  const start = file.indexOf(starts_with);
  if (start < 0)
    throw new Refusal("not_found", "`starts_with` is not in the file.", "Copy it from the file.");
  const end = ends_before === undefined ? -1 : file.indexOf(ends_before, start + starts_with.length);
  let bytes = file.subarray(start, end < 0 ? undefined : end);
  for (const step of steps) {
    try {
      bytes = await DECODERS[step](bytes);
    } catch (error) {
      const hint =
        "Check the steps, and where the data starts. To see the start of large data, end it early.";
      throw new Refusal("bad_input", `It cannot be decoded as ${step}: ${messageOf(error)}.`, hint);
    }
  }
  return bytes;
}
