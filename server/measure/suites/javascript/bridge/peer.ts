/** One end of a connection. The ends take turns: while one waits for a reply, it serves the other's requests. */
import { types } from "node:util";
import type { LineChannel } from "./channel.js";
import { type CodecSide, createCodec } from "./codec.js";
import { createStandIn, type StandInHooks } from "./stand-in.js";

const { parse, stringify } = JSON;
const then = Reflect.get(Promise.prototype, "then");

export interface PeerSide extends Omit<CodecSide, "standIn">, Omit<StandInHooks, "request"> {
  /** Serves a request. What it throws is thrown on the other side. */
  answer(operation: string, args: unknown[]): unknown;
  /** Wraps each request that a stand-in makes. */
  around?(operation: string, args: unknown[], send: () => unknown): unknown;
  /** A promise of the other side's has settled. */
  onSettle?(promise: object, isFulfilled: boolean, value: unknown): void;
  /** What to say that a promise of ours was rejected with. */
  rejectionToSend?(error: unknown): unknown;
  /** The two ends no longer agree on what was said. */
  onMalformed(error: unknown): never;
}

type Settlers = Record<"resolve" | "reject", (value: unknown) => void>;

export function createPeer(channel: LineChannel, side: PeerSide) {
  const pending = new Map<unknown, Settlers | undefined>();
  const followed = new WeakSet<object>();
  let isOpen = true;

  const codec = createCodec({
    ...side,
    standIn(kind) {
      if (kind !== "promise") return createStandIn(kind, { ...side, request: ask });
      let settlers: Settlers | undefined;
      const promise = new side.realm.Promise((resolve, reject) => (settlers = { resolve, reject }));
      pending.set(promise, settlers);
      // Only its own side knows whether a rejection is handled.
      void Reflect.apply(then, promise, [undefined, () => {}]);
      return promise;
    },
    onLend(value) {
      side.onLend?.(value);
      if (!types.isPromise(value) || Object.hasOwn(value, "cancel") || followed.has(value)) return;
      followed.add(value);
      const report = (isFulfilled: boolean) => (result: unknown) => {
        const sent = isFulfilled || !side.rejectionToSend ? result : side.rejectionToSend(result);
        if (isOpen) ask("settle", value, isFulfilled, sent);
      };
      void Reflect.apply(then, value, [report(true), report(false)]);
    },
  });

  function send(type: string, values: unknown[], alsoCheck?: unknown[]): void {
    channel.send(stringify([type, codec.encode(values, alsoCheck)]));
  }

  function receive(): [type: string, values: unknown[]] {
    const line = channel.receive();
    try {
      const [type, encoded] = parse(line);
      if (typeof type !== "string") throw new TypeError("A message of no type arrived.");
      return [type, codec.decode(encoded)];
    } catch (error) {
      return side.onMalformed(error);
    }
  }

  function settle([promise, isFulfilled, value]: unknown[]): void {
    const settlers = pending.get(promise);
    if (!settlers) return;
    pending.delete(promise);
    side.onSettle?.(promise as object, isFulfilled === true, value);
    (isFulfilled === true ? settlers.resolve : settlers.reject)(value);
  }

  function serve(operation: string, args: unknown[]): void {
    let reply: [string, unknown[]];
    try {
      reply = ["return", [operation === "settle" ? settle(args) : side.answer(operation, args)]];
    } catch (error) {
      reply = ["throw", [error]];
    }
    send(...reply, args);
  }

  function request(operation: string, ...args: unknown[]): unknown {
    if (!isOpen) throw new Error("The code under test was used after its test file had ended.");
    send(operation, args);
    for (;;) {
      const [type, values] = receive();
      if (type === "return") return values[0];
      if (type === "throw") throw values[0];
      serve(type, values);
    }
  }

  function ask(operation: string, ...args: unknown[]): unknown {
    const sendAsIs = () => request(operation, ...args);
    return side.around ? side.around(operation, args, sendAsIs) : sendAsIs();
  }

  return {
    codec,
    request,
    ask,
    send,
    receive,
    serve,
    isAwaiting: (): boolean => pending.size > 0,
    close(): void {
      isOpen = false;
      channel.close();
    },
  };
}
