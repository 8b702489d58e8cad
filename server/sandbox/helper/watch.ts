/** Holds a running sandbox to its limits on time, memory and disk. */
import { MB } from "../../support/bytes.js";
import { hasRoom, reserveBytes } from "../../support/disk.js";
import type { Peak } from "../peak.js";
import type { JobSpec } from "../protocol.js";
import type { ExitReason } from "../types.js";
import { bytesHeldOpen, bytesUnder, isFull } from "./disk.js";
import { MemoryGauge } from "./memory.js";
import { PeakGauge } from "./peak-gauge.js";
import { Stopwatch } from "./stopwatch.js";
import { type Member, membersOf } from "./tree.js";

const POLL_EVERY_MS = 25;
const DISK_EVERY_MS = 100;
/** A poll that is slow is made less often, so that watching costs a small share of one core. */
const REST_PER_POLL = 10;
const MAX_REST_MS = 250;

/** What each running sandbox was last seen to hold on disk. */
const diskBytesOf = new Map<LimitWatcher, number>();

export class LimitWatcher {
  readonly stopwatch: Stopwatch;
  /** Since when the command's output has been waiting for the server. */
  heldSince = Infinity;
  /** A writable folder whose disk was seen full. */
  fullFolder: string | undefined;
  /** The memory that it held at the last reading, or at its peak once it has finished. */
  memoryBytes = 0;

  readonly #root: string;
  readonly #memory: MemoryGauge;
  readonly #peak = new PeakGauge();
  readonly #spec: JobSpec;
  readonly #passed: (limit: ExitReason) => void;
  #pollTimer: NodeJS.Timeout;
  #diskTimer: NodeJS.Timeout | undefined;
  #watching = true;

  constructor(pid: number, spec: JobSpec, passed: (limit: ExitReason) => void) {
    this.stopwatch = new Stopwatch(spec.limits.timeMs);
    this.#root = `/proc/${pid}/root`;
    this.#memory = new MemoryGauge(this.#root);
    this.#spec = spec;
    this.#passed = passed;
    this.#pollTimer = setTimeout(() => this.#poll(), Math.min(POLL_EVERY_MS, spec.limits.timeMs));
    if (spec.writable.length > 0) this.#diskTimer = setTimeout(() => void this.#watchDisk(), DISK_EVERY_MS);
  }

  /** Ends the watch with a last check of memory and disk, which a quick command may have filled unseen. */
  async finish(peak: Peak | undefined): Promise<void> {
    this.#watching = false;
    clearTimeout(this.#pollTimer);
    clearTimeout(this.#diskTimer);
    this.#memory.close();
    const peakBytes = peak ? this.#peak.heldBytes(peak) : 0;
    this.memoryBytes = Math.max(this.memoryBytes, peakBytes);
    if (peakBytes > this.#spec.limits.memoryMb * MB) this.#passed("memory");
    if (this.#spec.writable.length > 0) await this.#checkDisk(0);
    diskBytesOf.delete(this);
  }

  #poll(): void {
    const began = performance.now();
    const members = membersOf(this.#root);
    this.stopwatch.read(members, this.heldSince < this.stopwatch.readAt);
    if (this.stopwatch.leftMs <= 0) return this.#passed("time");

    this.#peak.read(members);
    if (this.#hasPassedMemory(members)) return this.#passed("memory");

    const restMs = Math.min((performance.now() - began) * REST_PER_POLL, MAX_REST_MS);
    const nextMs = Math.min(Math.max(restMs, POLL_EVERY_MS), this.stopwatch.leftMs + 1);
    this.#pollTimer = setTimeout(() => this.#poll(), nextMs);
  }

  /** A process that is starting another shares its memory for a moment, so a sum must be over twice in a row. */
  #hasPassedMemory(members: Member[]): boolean {
    const limitBytes = this.#spec.limits.memoryMb * MB;
    const wasOver = this.memoryBytes > limitBytes;
    this.memoryBytes = this.#memory.heldBytes(members, limitBytes);
    return (
      this.memoryBytes > limitBytes && (wasOver || members.some((each) => each.memoryBytes > limitBytes))
    );
  }

  async #watchDisk(): Promise<void> {
    const began = performance.now();
    await this.#checkDisk(bytesHeldOpen(this.#root));
    const restMs = Math.max(DISK_EVERY_MS, (performance.now() - began) * 3);
    if (this.#watching) this.#diskTimer = setTimeout(() => void this.#watchDisk(), restMs);
  }

  async #checkDisk(heldOpenBytes: number): Promise<void> {
    const { writable, limits } = this.#spec;
    this.fullFolder ??= writable.find(isFull);
    const bytes = heldOpenBytes + (await bytesUnder(writable));
    if (this.#watching) diskBytesOf.set(this, bytes);
    if (bytes > (limits.diskMb ?? 0) * MB || this.#isFillingDisk(bytes)) this.#passed("disk");
  }

  /**
   * A disk may be smaller than the limit. When it runs short, the sandbox that holds the most has passed its
   * limit, unless it holds too little to be the cause.
   */
  #isFillingDisk(bytes: number): boolean {
    const isLargest = [...diskBytesOf].every(([other, held]) => other === this || held <= bytes);
    return (
      isLargest && this.#spec.writable.some((folder) => !hasRoom(folder) && bytes > reserveBytes(folder))
    );
  }
}
