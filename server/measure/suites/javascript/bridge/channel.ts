/** Lines of text over two FIFOs. Reading blocks, so that a call across is as synchronous as a local one. */
import fs from "node:fs";

const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
const NEWLINE = 10;

// Taken now, since tests put spies on them.
const { openSync, readSync, writeSync, closeSync } = fs;

export interface LineChannel {
  send(line: string): void;
  receive(): string;
  close(): void;
}

/** The suite writes `NAME.calls` and reads `NAME.replies`. `onLost` is called once the other side is gone. */
export function openChannel(name: string, side: "suite" | "code", onLost: () => never): LineChannel {
  const calls = openSync(`${name}.calls`, side === "suite" ? "w" : "r");
  const replies = openSync(`${name}.replies`, side === "suite" ? "r" : fs.constants.O_WRONLY);
  const [input, output] = side === "suite" ? [replies, calls] : [calls, replies];
  let buffer = Buffer.allocUnsafe(65_536);

  function attempt(transfer: () => number): number {
    for (;;) {
      try {
        return transfer() || onLost();
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "EINTR") onLost();
      }
    }
  }

  return {
    send(line) {
      const bytes = Buffer.from(`${line}\n`);
      for (let sent = 0; sent < bytes.length; ) sent += attempt(() => writeSync(output, bytes, sent));
    },
    // The sides take turns, so nothing follows a line until it has been answered.
    receive() {
      let length = 0;
      do {
        if (length >= MAX_MESSAGE_BYTES) onLost();
        if (length === buffer.length) buffer = Buffer.concat([buffer], length * 2);
        length += attempt(() => readSync(input, buffer, length, buffer.length - length, null));
      } while (buffer[length - 1] !== NEWLINE);
      return buffer.toString("utf8", 0, length - 1);
    },
    close() {
      closeSync(input);
      closeSync(output);
    },
  };
}
