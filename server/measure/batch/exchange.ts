/**
 * The protocol that `jsonl` deliverables and command graders share: JSON lines in, and lines with
 * the same ids out, in any order. No request waits for a reply, so nothing depends on a flush.
 */
import { Readable } from "node:stream";
import type { Command, Ending, Sandbox } from "../../sandbox/types.js";
import { MB } from "../../support/bytes.js";
import { SECOND_MS } from "../../support/clock.js";
import { pacer, yieldAlone } from "../../support/turns.js";
import type { Limits } from "../../task/sheet.js";
import { inReader } from "../reader/reader.js";
import { SHORT_TEXT } from "../reader/size.js";
import { type FirstReply, outputBytes, sandboxLimits } from "./batch.js";
import { parseReply, type ReplyLine } from "./reply.js";

/** Once the replies take this much memory, the command is stopped. Its other tests go into another batch. */
const MAX_HELD_BYTES = 16 * MB;
/** Allowed on top of `output_mb`, for the id and punctuation around a reply. */
const ENVELOPE_BYTES = 64;
const CHUNK_CHARACTERS = 2 ** 17;
const EXCUSE_EVERY_MS = 50;
const NEWLINE = 0x0a;
const SHORTEST_REPLY_BYTES = '{"id":"","":0}'.length;

export interface Exchange<Reply> {
  command: Omit<Command, "limits">;
  limits: Limits;
  ids: readonly string[];
  /** The line for `ids[at]`. */
  request: (at: number) => string;
  /** The reply in a line that has a waiting id, or undefined to ignore the line. */
  read: (line: ReplyLine) => Reply | undefined;
}

export interface Exchanged<Reply> {
  /** In the order of `ids`. */
  replies: (Reply | undefined)[];
  /** `stopped` if it had replied to everything, or written too much. */
  ending: Ending;
  first?: FirstReply;
}

export async function exchange<Reply>(
  sandbox: Sandbox,
  { command, limits, ids, request, read }: Exchange<Reply>,
): Promise<Exchanged<Reply>> {
  const running = sandbox.start({
    ...command,
    limits: sandboxLimits(limits, limits.startup_seconds + limits.test_seconds),
  });
  Readable.from(requestChunks(ids.length, request)).pipe(running.stdin);

  const maxBytes = outputBytes(limits) + ENVELOPE_BYTES;
  const replies = ids.map((): Reply | undefined => undefined);
  const placeOf = placeFinder(ids);
  let waiting = ids.length;
  let heldBytes = 0;
  /** What was written since the last reply counts as the next test's output. */
  let sinceReplyBytes = 0;

  const startedAt = performance.now();
  let first: FirstReply | undefined;

  function take(bytes: Buffer, start: number, end: number): Promise<void> | void {
    const length = end - start;
    sinceReplyBytes += length + 1;
    if (sinceReplyBytes > maxBytes || length < SHORTEST_REPLY_BYTES) return;
    const text = bytes.toString("utf8", start, end);
    return length > SHORT_TEXT ? takeLong(text, length) : accept(parseReply(text), length);
  }

  /** The time that we take to parse a long line is added to the command's time limit. */
  async function takeLong(text: string, length: number): Promise<void> {
    const askedAt = performance.now();
    const excusing = setInterval(() => running.extend(EXCUSE_EVERY_MS), EXCUSE_EVERY_MS);
    accept(await inReader("parseReply", text).finally(() => clearInterval(excusing)), length, askedAt);
  }

  function accept(line: ReplyLine | undefined, length: number, arrivedAt?: number): void {
    const at = line && placeOf(line.id);
    if (!line || at === undefined || replies[at] !== undefined) return;
    replies[at] = read(line);
    if (replies[at] === undefined) return;
    first ??= { at, seconds: ((arrivedAt ?? performance.now()) - startedAt) / SECOND_MS };
    waiting--;
    heldBytes += length;
    sinceReplyBytes = 0;
  }

  /** Says whether it stopped the command. */
  async function listen(): Promise<boolean> {
    let wereWaiting = waiting;
    for await (const unfinishedBytes of splitLines(running.stdout, take)) {
      const tooMuch = sinceReplyBytes + unfinishedBytes > maxBytes || heldBytes > MAX_HELD_BYTES;
      if (tooMuch || waiting === 0) {
        running.stop();
        return true;
      }
      if (waiting < wereWaiting) running.allow(limits.test_seconds * SECOND_MS);
      wereWaiting = waiting;
    }
    return false;
  }

  const [ending, stopped] = await Promise.all([running.ended, listen()]);
  return { replies, first, ending: stopped ? { ...ending, outcome: "stopped" } : ending };
}

function* requestChunks(count: number, request: (at: number) => string): Generator<Buffer> {
  let lines = "";
  for (let at = 0; at < count; at++) {
    lines += request(at);
    if (lines.length < CHUNK_CHARACTERS && at < count - 1) continue;
    yield Buffer.from(lines);
    lines = "";
  }
}

/** Most programs reply in order, and then no index of the ids has to be built. */
function placeFinder(ids: readonly string[]): (id: unknown) => number | undefined {
  let next = 0;
  let places: Map<unknown, number> | undefined;
  return (id) => {
    if (id === ids[next] && next < ids.length) return next++;
    places ??= new Map(ids.map((known, at) => [known, at]));
    return places.get(id);
  };
}

/** Hands over each line of `stream`. After each chunk, it yields the length of the unfinished line. */
async function* splitLines(
  stream: Readable,
  onLine: (bytes: Buffer, start: number, end: number) => Promise<void> | void,
): AsyncGenerator<number> {
  let unfinished: Buffer[] = [];
  let unfinishedBytes = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    unfinished.push(chunk);
    unfinishedBytes += chunk.length;
    if (chunk.includes(NEWLINE)) {
      const bytes = Buffer.concat(unfinished);
      const pace = pacer();
      let start = 0;
      for (let end = bytes.indexOf(NEWLINE); end >= 0; end = bytes.indexOf(NEWLINE, start)) {
        const wait = onLine(bytes, start, end) ?? pace();
        if (wait) await wait;
        start = end + 1;
      }
      unfinished = [bytes.subarray(start)];
      unfinishedBytes = bytes.length - start;
    }
    yield unfinishedBytes;
    await yieldAlone();
  }
  await onLine(Buffer.concat(unfinished), 0, unfinishedBytes);
}
