/** The other end of `$HOLDOUT_CALL`: each connection is one start of the deliverable. */
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Running } from "../../sandbox/types.js";
import { jsonIn } from "../../support/json.js";
import { testLimits } from "../batch/batch.js";
import type { FromDeliverable, ToDeliverable } from "./call.js";
import type { Link, StartContext } from "./link.js";

const CALL_SOCKET = "/run/holdout/call.sock";
/** As `timeout` and a shell would report them. */
const EXIT_TIMED_OUT = 124;
const EXIT_KILLED = 137;

export const callLink = (starting: StartContext): Link => ({
  route: { path: CALL_SOCKET, server: createServer((caller) => serveCall(caller, starting)) },
});

/** An argv that adds its further arguments to the end of a `run` line. */
export const takingArguments = (run: string): string[] => ["/bin/sh", "-c", `${run.trimEnd()} "$@"`, "sh"];

function serveCall(caller: Socket, starting: StartContext): void {
  let running: Running | undefined;
  caller.once("close", () => running?.stop());
  createInterface(caller)
    .on("error", () => caller.destroy())
    .on("line", (line) => {
      const message = jsonIn(line) as ToDeliverable | undefined; // a caller that is killed leaves half a line
      if (!message) caller.destroy();
      else if ("args" in message) running ??= startCall(caller, message.args, starting);
      else if (message.stdin === null) running?.stdin.end();
      else running?.stdin.write(Buffer.from(message.stdin, "base64"), () => send(caller, TAKEN));
    });
}

/** The caller sends no more until it hears this, so input that goes unread does not pile up here. */
const TAKEN: FromDeliverable = { taken: true };

const send = (caller: Socket, message: FromDeliverable): boolean =>
  caller.write(`${JSON.stringify(message)}\n`);

function startCall(caller: Socket, args: string[], starting: StartContext): Running {
  const { sandbox, command, limits, starts } = starting;
  const run = command.command;
  starts.reached = true;
  const running = sandbox.start({
    ...command,
    command: args.length > 0 ? [...takingArguments(run), ...args] : run,
    limits: testLimits(limits),
  });

  async function passOn(): Promise<void> {
    for await (const chunk of running.stdout) send(caller, { stdout: (chunk as Buffer).toString("base64") });
    const { outcome, exitCode, log } = await running.ended;
    const stderr = exitCode === null ? `${log}holdout: the deliverable passed its limit (${outcome})\n` : log;
    send(caller, { stderr, exitCode: exitCode ?? (outcome === "time" ? EXIT_TIMED_OUT : EXIT_KILLED) });
  }
  void starts.track(Promise.all([starts.endOf(running), passOn()]).then(([ending]) => ending));
  return running;
}
