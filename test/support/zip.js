import { crc32, deflateRawSync } from "node:zlib";

const UNIX = 3;
const UTF8_NAME = 0x800;

export const executable = (content) => ({ content, mode: 0o100755 });
export const link = (target) => ({ content: target, mode: 0o120777 });

/**
 * A zip of `files`: an object, or a list of pairs when names repeat or are bytes. Each value is the
 * content, or `{ content, mode, method, flags, system, packed, size, checksum, offset }`, where
 * the last four replace what would be true.
 */
export function zipOf(files) {
  const locals = [];
  const directory = [];
  let position = 0;
  const pairs = Array.isArray(files) ? files : Object.entries(files);
  for (const [path, value] of pairs) {
    const file = typeof value === "string" || Buffer.isBuffer(value) ? { content: value } : value;
    const name = Buffer.from(path);
    const content = Buffer.from(file.content ?? "");
    const {
      mode = String(path).endsWith("/") ? 0o040755 : 0o100644,
      method = 8,
      flags = UTF8_NAME,
      system = UNIX,
      packed = method === 0 ? content : deflateRawSync(content),
      size = content.length,
      checksum = crc32(content),
      offset = position,
    } = file;
    const shared = [u16(20, flags, method, 0, 0x21), u32(checksum, packed.length, size), u16(name.length, 0)];
    const local = Buffer.concat([u32(0x04034b50), ...shared, name, packed]);
    locals.push(local);
    directory.push(
      u32(0x02014b50),
      u16((system << 8) | 20),
      ...shared,
      u16(0, 0, 0, 0, mode),
      u32(offset),
      name,
    );
    position += local.length;
  }
  const listing = Buffer.concat(directory);
  const end = [u32(0x06054b50), u16(0, 0, pairs.length, pairs.length), u32(listing.length, position), u16(0)];
  return Buffer.concat([...locals, listing, ...end]);
}

const u16 = (...values) => Buffer.from(Uint16Array.from(values).buffer);
const u32 = (...values) => Buffer.from(Uint32Array.from(values).buffer);
