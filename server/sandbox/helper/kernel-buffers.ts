/** Memory that the kernel holds for a sandbox's sockets and pipes, and books to no process. */
import { readlinkSync } from "node:fs";
import { list, type Member, read, sum, unlessGone } from "./tree.js";

/** The kernel does not say what a Unix socket or a pipe holds, so past an ordinary number each counts as full. */
const FREE = { sockets: 32, pipes: 256 };
/** A sender can double its buffer, and pass that by one message. */
const BYTES_PER_SOCKET = 512 * 1024;
const BYTES_PER_PIPE = 64 * 1024;
/** Listing more would hold up the other sandboxes, so any further open file counts as a pipe. */
const MAX_LISTED_FILES = 16_384;
/** Listing the queues is slow, so it is left out while all the host's hold fewer pages than this. */
const FEW_QUEUED_PAGES = 2048;

export const bytesInBuffers = (root: string, members: Member[]): number =>
  bytesInSockets(`${root}/proc/1/net`) + bytesInPipes(members);

function bytesInSockets(net: string): number {
  const v4 = read(`${net}/sockstat`);
  const used = total(v4, /used (\d+)/g);
  if (used === 0) return 0;
  const listed = total(v4 + read(`${net}/sockstat6`), /^(?:TCP|UDP)6?: inuse (\d+)/gm);
  const queued = listed > 0 && total(v4, / mem (\d+)/g) > FEW_QUEUED_PAGES ? bytesQueued(net) : 0;
  return queued + Math.max(0, used - listed - FREE.sockets) * BYTES_PER_SOCKET;
}

function bytesQueued(net: string): number {
  const tables = ["tcp", "tcp6", "udp", "udp6"].map((name) => read(`${net}/${name}`)).join("");
  const queues = [...tables.matchAll(/ ([\dA-F]{8}):([\dA-F]{8}) /g)].flatMap((row) => row.slice(1));
  return sum(queues.map((bytes) => Number.parseInt(bytes, 16)));
}

function bytesInPipes(members: Member[]): number {
  if (sum(members.map((each) => each.descriptors)) <= 2 * FREE.pipes) return 0;
  const pipes = new Set<string>();
  let [listed, unlisted] = [0, 0];
  for (const { dir, descriptors } of members) {
    if (listed > MAX_LISTED_FILES) {
      unlisted += descriptors;
      continue;
    }
    for (const fd of list(`${dir}/fd`)) {
      listed++;
      const file = unlessGone(() => readlinkSync(`${dir}/fd/${fd}`), "");
      if (file.startsWith("pipe:")) pipes.add(file);
    }
  }
  return Math.max(0, pipes.size + unlisted - FREE.pipes) * BYTES_PER_PIPE;
}

const total = (text: string, pattern: RegExp): number =>
  sum([...text.matchAll(pattern)].map((found) => Number(found[1])));
