/**
 * The suite's end of the bridge. It trusts nothing that arrives: requests are served only as grants.ts
 * allows, and every value is noted in the ledgers of the tests that are running.
 */
import childProcess from "node:child_process";
import { randomUUID } from "node:crypto";
import fs from "node:fs";
import { type BuiltIns, isHarmless, isReference, type Realm } from "../bridge/built-ins.js";
import { openChannel } from "../bridge/channel.js";
import { createPeer } from "../bridge/peer.js";
import { descriptorOf } from "../bridge/stand-in.js";
import { CONNECT_FIFO } from "../places.js";
import { callSpy } from "./call-through.js";
import { describeCallback, isAssertionError, isSpy, runCallback, tallyOf } from "./callbacks.js";
import { createGrants } from "./grants.js";
import { keyName, type LedgerWriter } from "./ledgers.js";
import type { Surroundings } from "./spies.js";
import { createLieDetector } from "./text-checks.js";
import { createTimers } from "./timers.js";

const BUSY_POLL_MS = 1;
const IDLE_POLL_MS = 10;
/** A matcher that finds this on a value lets the value decide. */
const MATCHER_KEY = "asymmetricMatch";
const COMPARING_KEYS = new Set<unknown>([
  "valueOf",
  "includes",
  "equals",
  Symbol.toPrimitive,
  Symbol.iterator,
]);

// Taken now, since tests replace them.
const { spawnSync } = childProcess;
const { openSync, writeSync, closeSync, constants } = fs;
const { setTimeout, clearTimeout, queueMicrotask } = globalThis;
const nextTick = process.nextTick.bind(process);

export interface ConnectionOptions {
  linkDir: string;
  realm: Realm;
  builtIns: BuiltIns;
  surroundings: Surroundings;
  /** The ledgers of the tests that are running, or the one for what happens outside any. */
  writers: () => LedgerWriter[];
  /** Called before each call across, to forward what the test has changed. */
  beforeCall: () => void;
  /** The test's replacement for the module of this number. */
  mock: (index: number) => unknown;
  /** The code called `process.exit`, or set `process.exitCode`. */
  onExit: (code: number, isNow: boolean) => void;
  onLost: () => never;
}

function openLink(linkDir: string, onLost: () => never) {
  const name = randomUUID();
  const fifos = ["calls", "replies"].map((ending) => `${linkDir}/${name}.${ending}`);
  try {
    if (spawnSync("mkfifo", fifos, { env: { PATH: "/usr/bin:/bin" } }).status !== 0) onLost();
    const connect = openSync(`${linkDir}/${CONNECT_FIFO}`, constants.O_WRONLY | constants.O_NONBLOCK);
    writeSync(connect, `${name}\n`);
    closeSync(connect);
  } catch {
    onLost();
  }
  return openChannel(`${linkDir}/${name}`, "suite", onLost);
}

export type Connection = ReturnType<typeof connect>;

export function connect(options: ConnectionOptions, channel = openLink(options.linkDir, options.onLost)) {
  const { realm, builtIns, surroundings, writers } = options;
  const grants = createGrants(builtIns, () => peer.codec);
  const timers = createTimers(realm, (value) => peer.codec.isStandIn(value));
  const isLie = createLieDetector((...args) => peer.request(...args));
  const sentBuiltIns = new Map<string, object>();
  /** Objects that crossed only because a function of the code's was called as their method. */
  const onlyAsThis = new Set<unknown>();
  let nextThis: unknown;
  let isCalling = false;
  let isTickQueued = false;
  let isOpen = true;
  let poll: NodeJS.Timeout | undefined;

  const note = (writer: LedgerWriter, place: string, value: unknown) => writer.note(peer.codec, place, value);

  /** The code could swallow it, so the test fails now. And it is not sent, since it holds the expected value. */
  function withoutAssertion(error: unknown): unknown {
    if (peer.codec.isStandIn(error) || peer.codec.hasCrossed(error) || !isAssertionError(error)) return error;
    for (const writer of writers())
      writer.fail(`An assertion failed in a callback: ${(error as Error).message}`);
    return new Error("An assertion failed.");
  }

  function answerCall(operation: string, args: unknown[]): unknown {
    const [callback, receiver, ...given] = args as [object, ...unknown[]];
    const call = () => grants.answer(operation, args);
    if (typeof callback !== "function" || !peer.codec.isLent(callback)) return call();
    const running = writers();
    const spied = surroundings.targetOf(callback);
    if (spied) {
      for (const writer of running) given.forEach((arg, at) => note(writer, `spied:${spied}:${at}`, arg));
      return callSpy(given[0], call);
    }

    const { name, usesThis } = describeCallback(callback);
    for (const writer of running) {
      given.forEach((arg, at) => note(writer, `given:${name}:${at}`, arg));
      if (usesThis && !isSpy(callback)) note(writer, `given:${name}:this`, receiver);
    }
    // A test asserts on its spies by itself.
    return isSpy(callback) ? callSpy(given[0], call) : runCallback(running, callback, call);
  }

  function answer(operation: string, args: unknown[]): unknown {
    const [first] = args;
    switch (operation) {
      case "timer":
        return timers.answer(args);
      case "mock":
        return [typeof first === "number" ? options.mock(first) : undefined];
      case "exit":
        options.onExit(typeof first === "number" ? first : 0, true);
        throw new Error("The code under test called process.exit.");
      case "uncaught":
        return nextTick(() => {
          throw first;
        });
      case "unhandled":
        return void realm.Promise.reject(first);
    }
    if (onlyAsThis.has(first) || (operation === "set" && onlyAsThis.has(args[3])))
      for (const { ledger } of writers()) ledger.readThis = true;
    for (const value of storedBy(operation, args[2]))
      for (const writer of writers()) writer.note(peer.codec, `changed:${keyName(args[1])}`, value, true);
    try {
      return operation === "apply" || operation === "construct"
        ? answerCall(operation, args)
        : grants.answer(operation, args);
    } catch (error) {
      throw withoutAssertion(error);
    }
  }

  function placeOf(writer: LedgerWriter, operation: string, [target, key, ...rest]: unknown[]) {
    if (operation === "apply" || operation === "construct") return writer.placeOfCall(rest);
    if (typeof target !== "function" && (operation === "keys" || COMPARING_KEYS.has(key)))
      writer.ledger.comparesObjects = true;
    if (operation !== "get" && operation !== "describe") return undefined;
    // What an error inherits is asked of its class, and belongs to the error's place.
    return `${writer.placeOf(rest[0]) ?? writer.placeOf(target) ?? "read"}.${keyName(key)}`;
  }

  function around(operation: string, args: unknown[], send: () => unknown): unknown {
    const isCall = operation === "apply" || operation === "construct";
    if (isCall || operation === "settle") options.beforeCall();
    const places = writers().map((writer) => [writer, placeOf(writer, operation, args)] as const);
    const [, receiver] = args;
    if (operation === "apply" && !peer.codec.hasCrossed(receiver) && !args.includes(receiver, 2))
      nextThis = receiver;
    if (isCall) for (const arg of args.slice(2)) onlyAsThis.delete(arg);
    isCalling = isCall;
    queueTick();
    try {
      const result = send();
      if (isLie(operation, args, result))
        for (const [writer] of places)
          writer.fail("One of the code's objects claims to start or end with any text.");
      const property = operation === "describe" && !peer.codec.isStandIn(result) && descriptorOf(result);
      const value = property ? (Reflect.get(property, "get") ?? property.value) : result;
      for (const [writer, place] of places) if (place) note(writer, place, value);
      return result;
    } catch (error) {
      for (const [writer, place] of places) if (place) note(writer, `threw:${place}`, error);
      throw error;
    } finally {
      isCalling = false;
      nextThis = undefined;
    }
  }

  const peer = createPeer(channel, {
    sign: 1,
    realm,
    builtIns,
    answer(operation, args) {
      isCalling = false;
      return answer(operation, args);
    },
    around,
    admits: (key) => key !== MATCHER_KEY,
    builtInNamed(name) {
      if (isHarmless(name)) return builtIns.valueOf(name);
      if (!sentBuiltIns.has(name)) throw new TypeError("The code named a built-in that it was not given.");
      return sentBuiltIns.get(name);
    },
    onBuiltInSent: (value, name) => void sentBuiltIns.set(name, value),
    // `row.call(row.input)` must not show the code `row.expected` unnoticed.
    holdsBack: (value) => grants.holdsBack(value) || value === nextThis,
    onLend(value) {
      if (value === nextThis) {
        if (isBareObject(value, builtIns)) onlyAsThis.add(value);
      } else if (isCalling && typeof value === "function" && !isSpy(value)) {
        for (const writer of writers()) tallyOf(writer, value);
      }
    },
    onChange(copy) {
      const isOwn = (peer.codec.copyOf(copy)?.id ?? 0) > 0;
      for (const writer of writers()) writer.note(peer.codec, writer.placeOf(copy) ?? "changed", copy, isOwn);
    },
    onSettle(promise, isFulfilled, value) {
      for (const writer of writers()) {
        const place = `${writer.placeOf(promise) ?? "read"}.then`;
        note(writer, isFulfilled ? place : `threw:${place}`, value);
      }
    },
    rejectionToSend: withoutAssertion,
    onMalformed(error) {
      writeSync(2, `The code's answer could not be read. ${(error as Error).stack}\n`);
      return options.onLost();
    },
  });

  /** Lets the code run its microtasks, and with `turnsLoop` its event loop too. */
  function tick(turnsLoop: boolean): void {
    isTickQueued = false;
    if (!isOpen) return;
    clearTimeout(poll);
    const state = peer.request("tick", turnsLoop);
    const [isBusy, exitCode] = Array.isArray(state) ? state : [];
    if (typeof exitCode === "number") options.onExit(exitCode, false);
    if (isBusy === true) poll = setTimeout(tick, BUSY_POLL_MS, true);
    else if (peer.isAwaiting()) poll = setTimeout(tick, IDLE_POLL_MS, true).unref();
  }

  function queueTick(): void {
    if (!isTickQueued) queueMicrotask(() => tick(false));
    isTickQueued = true;
  }

  return {
    codec: peer.codec,
    request: peer.request,
    queueTick,
    close(): void {
      isOpen = false;
      clearTimeout(poll);
      timers.close();
      peer.close();
    },
  };
}

/** What the code puts on one of the test's objects. */
function storedBy(operation: string, given: unknown): unknown[] {
  if (operation === "define") return Object.values(descriptorOf(given));
  return operation === "set" ? [given] : [];
}

function isBareObject(value: object, builtIns: BuiltIns): boolean {
  const prototype = Reflect.getPrototypeOf(value);
  return (
    typeof value !== "function" &&
    (!isReference(prototype) || builtIns.nameOf(prototype) === "Object.prototype")
  );
}
