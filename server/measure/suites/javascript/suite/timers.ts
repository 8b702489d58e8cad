/** The code's timers, run on the test's clock, be it real or fake. */
import type { Realm } from "../bridge/built-ins.js";

const KINDS = ["Timeout", "Interval", "Immediate"];
const CONTROLS = ["ref", "unref", "refresh"];

export function createTimers(realm: Realm, isStandIn: (value: unknown) => boolean) {
  const timers = new Map<unknown, { timer: Record<string, (() => void) | undefined>; kind: string }>();

  function clear(number: unknown): void {
    const { timer, kind } = timers.get(number) ?? {};
    if (timer) Reflect.get(realm, `clear${kind}`)(timer);
    timers.delete(number);
  }

  let isOpen = true;
  return {
    answer([number, action, callback, delay]: unknown[]): void {
      if (typeof action !== "string") return;
      if (action === "clear") clear(number);
      else if (CONTROLS.includes(action)) timers.get(number)?.timer[action]?.();
      else if (KINDS.includes(action) && typeof callback === "function" && isStandIn(callback)) {
        const wait = action === "Immediate" ? [] : [typeof delay === "number" ? delay : 0];
        const timer = Reflect.get(realm, `set${action}`)(() => isOpen && callback(), ...wait);
        timers.set(number, { timer, kind: action });
      }
    },
    close(): void {
      isOpen = false;
      for (const { timer } of timers.values()) timer?.unref?.();
    },
  };
}
