/**
 * A sandbox's memory: that of its processes, its files in memory, its shared mappings, its sockets and pipes.
 *
 * An anonymous shared mapping keeps its pages after a process has dropped them or unmapped most of it, and
 * the kernel shows its size only to the host's root. There are three signs of that size: how far the mappings
 * were seen to reach, how many pages the sandbox has touched, and how much the host's shared memory has grown.
 * Any one can be too high for an honest program or be hidden by a hostile one, so the middle one is taken.
 */
import { statfsSync } from "node:fs";
import { PAGE_BYTES } from "../peak.js";
import { IN_MEMORY } from "../protocol.js";
import { bytesInBuffers } from "./kernel-buffers.js";
import { bytesOf, type Member, read, sum, unlessGone } from "./tree.js";

const TMPFS = 0x01021994;
const BYTES_PER_INODE = 1024;
/** Reading more would hold up the other sandboxes, so past this the mappings count as endless. */
const MAX_MAPS_CHARACTERS = 2 ** 24;
/** A line of `/proc/PID/maps`: the start, the end, the offset and the inode. */
const ANONYMOUS_SHARED = /^(\w+)-(\w+) ...s (\w+) \S+ (\d+) +(?:\/dev\/zero|\[anon_shmem)/gm;

const hostSharedBytes = (): number => bytesOf(read("/proc/meminfo"), "Shmem");

/** What each running sandbox has in files, which the host counts as shared memory too. */
const filesOf = new Map<MemoryGauge, number>();
const unexplainedBytes = (): number => hostSharedBytes() - sum([...filesOf.values()]);

export class MemoryGauge {
  readonly #root: string;
  readonly #unexplainedAtStart = unexplainedBytes();
  /** How far each anonymous shared mapping has been seen to reach, by its inode. */
  #reaches = new Map<string, number>();

  /** `root` is the sandbox's `/`, as the host reaches it. */
  constructor(root: string) {
    this.#root = root;
  }

  /**
   * What the sandbox holds, or a rough figure while that is within `limitBytes`. The quick sum counts a page once
   * for each process that shares it, so an excess is confirmed with the slow one, which does not.
   */
  heldBytes(members: Member[], limitBytes: number): number {
    const buffers = bytesInBuffers(this.#root, members);
    const roomBytes = limitBytes - buffers;
    const files = sum(IN_MEMORY.map((folder) => bytesInFolder(this.#root + folder)));
    filesOf.set(this, files);
    const resident = sum(members.map((each) => each.memoryBytes));
    const shared = files + this.#bytesInMappings(members, roomBytes - files - resident);
    if (shared + resident <= roomBytes) return buffers + shared + resident;

    const rollups = members.map(({ dir }) => read(`${dir}/smaps_rollup`));
    const total = (field: string): number => sum(rollups.map((rollup) => bytesOf(rollup, field)));
    const pageTables = sum(members.map(({ dir }) => bytesOf(read(`${dir}/status`), "VmPTE")));
    return buffers + total("Pss_Anon") + total("SwapPss") + pageTables + Math.max(total("Pss_Shmem"), shared);
  }

  close(): void {
    filesOf.delete(this);
  }

  /** Reading the mappings is slow, so it gives 0 while they cannot hold more than `roomBytes`. */
  #bytesInMappings(members: Member[], roomBytes: number): number {
    const touched = sum(members.map((each) => each.faults)) * PAGE_BYTES;
    const grown = unexplainedBytes() - this.#unexplainedAtStart;
    if (Math.max(touched, grown) <= roomBytes) return 0;

    const reaches = new Map<string, number>();
    let unreadCharacters = MAX_MAPS_CHARACTERS;
    for (const { dir } of members) {
      const maps = read(`${dir}/maps`);
      unreadCharacters -= maps.length;
      if (unreadCharacters < 0) return Math.max(touched, grown);
      for (const [, start, end, offset, inode = ""] of maps.matchAll(ANONYMOUS_SHARED)) {
        const reach = Number(BigInt(`0x${offset}`) + BigInt(`0x${end}`) - BigInt(`0x${start}`));
        reaches.set(inode, Math.max(reach, reaches.get(inode) ?? 0, this.#reaches.get(inode) ?? 0));
      }
    }
    this.#reaches = reaches;
    if (reaches.size === 0) return 0;
    return [sum([...reaches.values()]), touched, grown].sort((a, b) => a - b)[1] ?? 0;
  }
}

function bytesInFolder(folder: string): number {
  const fs = unlessGone(() => statfsSync(folder), undefined);
  if (fs?.type !== TMPFS) return 0;
  return (fs.blocks - fs.bfree) * fs.bsize + (fs.files - fs.ffree) * BYTES_PER_INODE;
}
