#!/run/holdout/bin/node
/**
 * `$HOLDOUT_CALL`: stands in for the deliverable in the harness's sandbox. Its arguments and stdin go to a
 * fresh sandbox, and that one's stdout, stderr and exit code come back. Killing it kills the deliverable.
 */
import { connect } from "node:net";
import { createInterface } from "node:readline";

/** One JSON line each. Bytes are in base64. */
export type ToDeliverable = { args: string[] } | { stdin: string | null };
export type FromDeliverable = { taken: true } | { stdout: string } | { stderr: string; exitCode: number };

const socket = connect("/run/holdout/call.sock");
const send = (message: ToDeliverable): boolean => socket.write(`${JSON.stringify(message)}\n`);

send({ args: process.argv.slice(2) });
process.stdin.on("data", (chunk) => {
  process.stdin.pause();
  send({ stdin: chunk.toString("base64") });
});
process.stdin.on("end", () => send({ stdin: null }));

process.exitCode = 125; // unless the deliverable's own arrives
socket.on("close", () => process.stdin.destroy());
createInterface(socket)
  .on("error", () => {}) // input that was sent after the deliverable had ended
  .on("line", (line) => {
    const message = JSON.parse(line) as FromDeliverable;
    if ("taken" in message) return void process.stdin.resume();
    if ("stdout" in message) return void process.stdout.write(Buffer.from(message.stdout, "base64"));
    process.stderr.write(message.stderr);
    process.exitCode = message.exitCode;
    socket.destroy();
  });
