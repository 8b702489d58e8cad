/**
 * Git objects. Each is written loose and synced, which git libraries do not do, and each is hashed
 * as it is read. isomorphic-git reads the packs that `git gc` leaves.
 */
import { createHash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { promisify } from "node:util";
import { constants, deflate, inflateSync } from "node:zlib";
import { writeDurably } from "./durable-file.js";

export type Oid = string;

/** Names to objects. A folder's name ends in `/`, which is also how git sorts it. */
export type Tree = ReadonlyMap<string, Oid>;

export interface Repository {
  gitdir: string;
  /** Makes the error to throw when the repository is not as it was written. */
  mismatch: (reason: string) => Error;
  /** Another copy of the repository, from which a damaged object is put back. */
  spare?: string;
}

const OID_BYTES = 20;
const FOLDER_MODE = "40000";
const FILE_MODE = "100644";

const oidOf = (object: Buffer): Oid => createHash("sha1").update(object).digest("hex");
const loosePath = (gitdir: string, oid: Oid): string =>
  join(gitdir, "objects", oid.slice(0, 2), oid.slice(2));
const withHeader = (type: string, content: Uint8Array): Buffer =>
  Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);

export type Objects = ReturnType<typeof openObjects>;

export function openObjects({ gitdir, mismatch, spare }: Repository) {
  const packCache = {};

  /** The object with its header, unless it is missing or damaged. */
  async function find(repository: string, oid: Oid): Promise<Buffer | undefined> {
    const object = readLoose(loosePath(repository, oid)) ?? (await readPacked(repository, oid, packCache));
    return oidOf(object) === oid ? object : undefined;
  }

  async function store(object: Buffer): Promise<Oid> {
    const oid = oidOf(object);
    const compressed = await promisify(deflate)(object, { level: constants.Z_BEST_SPEED });
    await writeDurably(loosePath(gitdir, oid), compressed);
    return oid;
  }

  /** `name` is what a mismatch calls it. */
  async function read(oid: Oid, name: string): Promise<Buffer> {
    await setImmediate(); // one object is quick to read, and other work gets a turn between two
    let object = await find(gitdir, oid);
    if (!object && spare) {
      object = await find(spare, oid);
      if (object) await store(object);
    }
    if (!object) throw mismatch(`${name} is missing or damaged (object ${oid})`);
    return object.subarray(object.indexOf(0) + 1);
  }

  return {
    read,
    write: (type: "blob" | "tree" | "commit", content: Buffer): Promise<Oid> =>
      store(withHeader(type, content)),
    readTree: async (oid: Oid, name: string): Promise<Tree> => decodeTree(await read(oid, name)),
    writeTree: (tree: Tree): Promise<Oid> => store(withHeader("tree", encodeTree(tree))),
  };
}

/** Such as running out of file handles, which says nothing about the repository. */
function isOurFault(error: unknown): boolean {
  const { syscall, code } = error as NodeJS.ErrnoException;
  return syscall !== undefined && code !== "ENOENT";
}

/** Undefined if it is not there, and empty if it is damaged. */
function readLoose(path: string): Buffer | undefined {
  try {
    return (
      fs.statSync(path, { throwIfNoEntry: false }) &&
      inflateSync(fs.readFileSync(path), { chunkSize: 2 ** 16 })
    );
  } catch (error) {
    if (isOurFault(error)) throw error;
    return fs.existsSync(path) ? Buffer.alloc(0) : undefined; // `git gc` may have packed it just now
  }
}

/**
 * For each object, isomorphic-git calls `stat` twice, and probes `readFile` twice with no path. The trips
 * to the thread pool, and the errors of the probes, would take longer than reading the object.
 */
const packFs = {
  ...fs.promises,
  stat: async (path: string) => fs.statSync(path),
  readFile: async (path?: string, encoding?: BufferEncoding) => path && fs.promises.readFile(path, encoding),
};

/** Empty if it is missing or damaged. */
async function readPacked(gitdir: string, oid: Oid, cache: object): Promise<Buffer> {
  const { readObject } = await import("isomorphic-git");
  try {
    const { type, object } = await readObject({
      fs: { promises: packFs },
      gitdir,
      oid,
      cache,
      format: "content",
    });
    return withHeader(type, object as Uint8Array);
  } catch (error) {
    if (isOurFault(error)) throw error;
    return Buffer.alloc(0);
  }
}

/** Every name in the store is ASCII. */
function decodeTree(content: Buffer): Tree {
  const text = content.toString("latin1");
  const tree = new Map<string, Oid>();
  for (let at = 0; at < text.length; ) {
    const oidAt = text.indexOf("\0", at) + 1;
    const name = text.slice(text.indexOf(" ", at) + 1, oidAt - 1);
    const oid = content.toString("hex", oidAt, oidAt + OID_BYTES);
    tree.set(text.startsWith(FOLDER_MODE, at) ? `${name}/` : name, oid);
    at = oidAt + OID_BYTES;
  }
  return tree;
}

function encodeTree(tree: Tree): Buffer {
  const entries = [...tree].sort(([a], [b]) => (a < b ? -1 : 1));
  return Buffer.concat(
    entries.flatMap(([name, oid]) => [
      Buffer.from(name.endsWith("/") ? `${FOLDER_MODE} ${name.slice(0, -1)}\0` : `${FILE_MODE} ${name}\0`),
      Buffer.from(oid, "hex"),
    ]),
  );
}
