/** The filter has 2^22 bits, which is small enough to stay in a core's cache. */
const SLOT_SHIFT = 32 - 22;
const BASE = 0x01000193;

const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> SLOT_SHIFT;

/** Read faster than a string, which the engine may hold in any of several shapes. */
function codeUnits(text: string): Uint16Array {
  const bytes = Buffer.from(text, "utf16le");
  return new Uint16Array(bytes.buffer, bytes.byteOffset, text.length);
}

/** Where in `units` a window may start. A rolling hash rules out nearly every other position. */
function candidates(units: Uint16Array, width: number, filter: Uint8Array): number[] {
  let outgoing = 1;
  for (let i = 0; i < width; i++) outgoing = Math.imul(outgoing, BASE);

  const starts: number[] = [];
  let hash = 0;
  for (let i = 0; i < units.length; i++) {
    hash = (Math.imul(hash, BASE) + (units[i] as number)) | 0;
    if (i >= width) hash = (hash - Math.imul(outgoing, units[i - width] as number)) | 0;
    const slot = slotOf(hash);
    if ((filter[slot >>> 3] as number) & (1 << (slot & 7)) && i + 1 >= width) starts.push(i + 1 - width);
  }
  return starts;
}

/** A set of strings of one length, which finds its members in a text in one pass. */
export interface Windows<Label> {
  add(window: string, label: Label): void;
  /** Calls `found` for each member in `text` and removes it, so repeats cost nothing. */
  take(text: string, found: (window: string, labels: Label[]) => void): void;
}

export function createWindows<Label>(width: number): Windows<Label> {
  const members = new Map<string, Label[]>();
  const filter = new Uint8Array(2 ** (32 - SLOT_SHIFT) / 8);

  return {
    add(window, label) {
      let hash = 0;
      for (let i = 0; i < width; i++) hash = (Math.imul(hash, BASE) + window.charCodeAt(i)) | 0;
      const slot = slotOf(hash);
      filter[slot >>> 3] = (filter[slot >>> 3] as number) | (1 << (slot & 7));
      const labels = members.get(window);
      if (labels) labels.push(label);
      else members.set(window, [label]);
    },
    take(text, found) {
      if (members.size === 0 || text.length < width) return;
      for (const start of candidates(codeUnits(text), width, filter)) {
        const window = text.slice(start, start + width);
        const labels = members.get(window);
        if (!labels) continue;
        members.delete(window);
        found(window, labels);
      }
    },
  };
}
