/**
 * `events.jsonl`, the wiki's source of truth. One write is one line, so a crash loses a whole write or
 * none of it: a last line that breaks off was never acknowledged, and the next write replaces it.
 * One that lacks only its line end, as an editor may leave it, is whole.
 */
import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readSync,
} from "node:fs";
import { dirname } from "node:path";
import { jsonIn } from "../support/json.js";
import { Refusal } from "../support/refusal.js";
import type { WikiEvent } from "./schema.js";

const decoder = new TextDecoder();

export function openLog(file: string) {
  let bytesRead = 0;
  let linesRead = 0;
  let torn = false;
  let lineIsOpen = false;

  function withFile<Result>(flags: string, use: (fd: number) => Result): Result {
    const fd = openSync(file, flags);
    try {
      return use(fd);
    } finally {
      closeSync(fd);
    }
  }

  /** The events that this reader has not had yet. */
  function readNew(): WikiEvent[] {
    if (!existsSync(file)) return [];
    const unread = withFile("r", (fd) => {
      const bytes = Buffer.alloc(Math.max(0, fstatSync(fd).size - bytesRead));
      return bytes.subarray(0, readSync(fd, bytes, { position: bytesRead }));
    });
    const lastLine = unread.lastIndexOf("\n") + 1;
    const whole = jsonIn(decoder.decode(unread.subarray(lastLine))) ? unread : unread.subarray(0, lastLine);
    const lines = decoder.decode(whole).split("\n");
    const events = lines.flatMap((line, at) =>
      line.trim() ? parseEvent(line, file, linesRead + at + 1) : [],
    );
    torn = whole.length < unread.length;
    bytesRead += whole.length;
    linesRead += lines.length - 1;
    if (whole.length > 0) lineIsOpen = whole.length > lastLine;
    return events;
  }

  /** Call `readNew` first, in the same tick. Returns once the event would survive a power cut. */
  function append(event: WikiEvent): void {
    mkdirSync(dirname(file), { recursive: true });
    withFile("a", (fd) => {
      if (torn) ftruncateSync(fd, bytesRead);
      appendFileSync(fd, `${lineIsOpen ? "\n" : ""}${JSON.stringify(event)}\n`);
      fsyncSync(fd);
    });
  }

  return { readNew, append };
}

function parseEvent(line: string, file: string, number: number): WikiEvent {
  const event = jsonIn(line) as Partial<WikiEvent> | undefined;
  if (event?.format === 1 && Array.isArray(event.nodes) && Array.isArray(event.edges))
    return event as WikiEvent;
  throw new Refusal(
    "wrong_state",
    `${file}:${number} is not an event that this version of Holdout can read.`,
    "Upgrade Holdout if a newer one wrote it; otherwise restore the file, or delete that line.",
  );
}
