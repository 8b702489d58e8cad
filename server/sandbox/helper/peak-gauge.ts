/**
 * Whether a process passed the memory limit between two readings, or after the last.
 *
 * The kernel's peak includes mapped files, which the limit does not. So the most of them that a reading saw is
 * taken off. And since a file may also be mapped unseen, the sandbox must have had enough page faults between two
 * readings to pass the limit. A file that is read takes one fault for many pages.
 */
import { PAGE_BYTES, type Peak } from "../peak.js";
import { type Member, sum } from "./tree.js";

const PAGE_TABLE_SHARE = 8 / PAGE_BYTES;

export class PeakGauge {
  #last = { bytes: 0, faults: 0 };
  #mappedFileBytes = 0;
  /** The most that the sandbox can have held, going by its faults. */
  #ceilingBytes = 0;

  read(members: Member[]): void {
    const faults = sum(members.map((each) => each.faults));
    // A sandbox that is ending shows fewer processes than it had, and would seem to have faulted less.
    if (faults < this.#last.faults) return;
    this.#ceilingBytes = this.#ceilingAt(faults);
    this.#last = { bytes: sum(members.map((each) => each.memoryBytes)), faults };
    this.#mappedFileBytes = Math.max(this.#mappedFileBytes, ...members.map((each) => each.mappedFileBytes));
  }

  heldBytes({ residentBytes, faults }: Peak): number {
    const ownBytes = residentBytes * (1 + PAGE_TABLE_SHARE) - this.#mappedFileBytes;
    return Math.min(ownBytes, this.#ceilingAt(faults));
  }

  #ceilingAt(faults: number): number {
    const last = this.#last;
    // With huge pages, a fault fills more than one page.
    const bytesPerFault = Math.max(PAGE_BYTES, last.bytes / (last.faults + 1));
    return Math.max(this.#ceilingBytes, last.bytes + (faults - last.faults) * bytesPerFault);
  }
}
