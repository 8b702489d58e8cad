import type { Duplex } from "node:stream";

/** Joins two connections. Either may finish sending while the other goes on. */
export function splice(a: Duplex, b: Duplex): void {
  for (const [from, to] of [
    [a, b],
    [b, a],
  ] as const) {
    from.pipe(to);
    from.on("error", () => to.destroy());
    from.on("close", () => to.end(() => to.destroy()));
  }
}
