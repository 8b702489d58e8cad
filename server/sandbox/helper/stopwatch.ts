/**
 * A command's time: what has elapsed, less what it spent waiting for a core. Waiting is forgiven only as
 * far as the command had less than one core, so one that crowds itself out with threads gains nothing.
 */
import { type Member, sum } from "./tree.js";

/** The kernel books a wait when it ends, so some of it belongs to the time before the last reading. */
const CARRIED_WAIT_MS = 100;
/** However busy the host, a command is ended after this many times its allowance. */
const MAX_STRETCH = 20;

export class Stopwatch {
  readonly #now: () => number;
  readonly #startedAt: number;
  #readAt: number;
  #chargedMs = 0;
  #leftMs = 0;
  #stretchLeftMs = 0;
  #cpuMs = 0;
  #unforgivenMs = 0;
  #waitedMs = new Map<string, number>();

  constructor(timeMs: number, now = () => performance.now()) {
    this.#now = now;
    this.#startedAt = this.#readAt = now();
    this.extend(timeMs);
  }

  /** When the last reading was taken. */
  get readAt(): number {
    return this.#readAt;
  }

  get elapsedMs(): number {
    return this.#chargedMs + this.#now() - this.#readAt;
  }

  /** With nothing forgiven. */
  get wallMs(): number {
    return this.#now() - this.#startedAt;
  }

  /** As of the last reading. */
  get leftMs(): number {
    return Math.min(this.#leftMs, this.#stretchLeftMs);
  }

  allow(timeMs: number): void {
    this.#leftMs = this.#stretchLeftMs = this.#now() - this.#readAt;
    this.extend(timeMs);
  }

  extend(timeMs: number): void {
    this.#leftMs += timeMs;
    this.#stretchLeftMs += timeMs * MAX_STRETCH;
  }

  /** Charges the time since the last reading, unless the command was `held` by us throughout. */
  read(members: Member[], held: boolean): void {
    const now = this.#now();
    const passedMs = now - this.#readAt;
    this.#readAt = now;
    const withoutCoreMs = Math.max(0, passedMs - this.#newCpuMs(members));
    const waitedMs = this.#unforgivenMs + this.#newWaitMs(members);
    if (held) return;

    const forgivenMs = Math.min(waitedMs, withoutCoreMs);
    this.#unforgivenMs = Math.min(waitedMs - forgivenMs, CARRIED_WAIT_MS);
    this.#chargedMs += passedMs - forgivenMs;
    this.#leftMs -= passedMs - forgivenMs;
    this.#stretchLeftMs -= passedMs;
  }

  #newCpuMs(members: Member[]): number {
    const before = this.#cpuMs;
    this.#cpuMs = sum(members.map((member) => member.cpuMs));
    return Math.max(0, this.#cpuMs - before);
  }

  #newWaitMs(members: Member[]): number {
    const before = this.#waitedMs;
    const threads = members.flatMap((member) => member.threads);
    this.#waitedMs = new Map(threads.map(({ id, waitedMs }) => [id, waitedMs]));
    return sum(threads.map(({ id, waitedMs }) => Math.max(0, waitedMs - (before.get(id) ?? 0))));
  }
}
