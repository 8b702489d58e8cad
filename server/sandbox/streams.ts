/** A running command's stdin and stdout. One chunk of each is under way at a time, which is the back-pressure. */
import { Readable, Writable } from "node:stream";
import type { Instruction, JobReport } from "./protocol.js";

const BUFFER_BYTES = 256 * 1024;

export function createStreams(instruct: (instruction: Instruction) => void) {
  let finished = false;
  let stdinTaken: (() => void) | undefined;
  let stdoutWaits = false;

  const stdin = new Writable({
    highWaterMark: BUFFER_BYTES,
    writev(chunks, taken) {
      if (finished) return taken();
      stdinTaken = taken;
      instruct({ type: "stdin", chunk: Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer)) });
    },
    final(done) {
      instruct({ type: "stdin_end" });
      done();
    },
  });
  const releaseStdin = (): void => {
    const taken = stdinTaken;
    stdinTaken = undefined;
    taken?.();
  };

  const stdout = new Readable({
    highWaterMark: BUFFER_BYTES,
    read() {
      if (stdoutWaits) instruct({ type: "stdout_taken" });
      stdoutWaits = false;
    },
    destroy(error, done) {
      if (!finished) instruct({ type: "stop" });
      done(error);
    },
  });

  return {
    stdin,
    stdout,
    take: (report: JobReport): void => {
      if (report.type === "stdin_taken") releaseStdin();
      if (report.type !== "stdout") return;
      stdoutWaits = true;
      stdout.push(report.chunk);
    },
    /** The command is dead: stdout ends, and stdin drops whatever is written. */
    finish: (): void => {
      finished = true;
      releaseStdin();
      stdout.push(null);
    },
  };
}
