const FILTER_BITS = 22;
const BASE = 0x01000193;

/** A set of strings of one length, which finds its members in a text in one pass. */
export interface Windows<Label> {
  add(window: string, label: Label): void;
  /** Calls `found` for each member in `text` and removes it, so repeats cost nothing. */
  take(text: string, found: (window: string, labels: Label[]) => void): void;
}

export function createWindows<Label>(width: number): Windows<Label> {
  const members = new Map<string, Label[]>();
  // A rolling hash rules out nearly every position, so that hardly any substring is made.
  const filter = new Uint8Array(2 ** FILTER_BITS);
  const slot = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> (32 - FILTER_BITS);
  let outgoing = 1;
  for (let i = 0; i < width; i++) outgoing = Math.imul(outgoing, BASE);

  return {
    add(window, label) {
      let hash = 0;
      for (let i = 0; i < width; i++) hash = (Math.imul(hash, BASE) + window.charCodeAt(i)) | 0;
      filter[slot(hash)] = 1;
      const labels = members.get(window);
      if (labels) labels.push(label);
      else members.set(window, [label]);
    },
    take(text, found) {
      if (members.size === 0) return;
      let hash = 0;
      for (let i = 0; i < text.length; i++) {
        hash = (Math.imul(hash, BASE) + text.charCodeAt(i)) | 0;
        if (i >= width) hash = (hash - Math.imul(outgoing, text.charCodeAt(i - width))) | 0;
        if (i < width - 1 || !filter[slot(hash)]) continue;
        const window = text.slice(i + 1 - width, i + 1);
        const labels = members.get(window);
        if (!labels) continue;
        members.delete(window);
        found(window, labels);
      }
    },
  };
}
