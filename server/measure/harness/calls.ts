/** The other end of `$HOLDOUT_CALL`: each connection is one start of the deliverable. */
import { createServer, type Socket } from "node:net";
import { createInterface } from "node:readline";
import type { Ending, Running } from "../../sandbox/types.js";
import { MB, sandboxLimits } from "../batch/batch.js";
import type { FromDeliverable, ToDeliverable } from "./call.js";
import type { Link, Starting } from "./link.js";

const CALL_SOCKET = "/run/holdout/call.sock";
/** As `timeout` and a shell would report them. */
const EXIT_TIMED_OUT = 124;
const EXIT_KILLED = 137;

export const callLink = (starting: Starting): Link => ({
  route: { path: CALL_SOCKET, server: createServer((caller) => serveCall(caller, starting)) },
});

function serveCall(caller: Socket, starting: Starting): void {
  let running: Running | undefined;
  caller.once("close", () => running?.stop());
  createInterface(caller)
    .on("error", () => caller.destroy())
    .on("line", (line) => {
      const message = parsed(line);
      if (!message) caller.destroy();
      else if ("args" in message) running ??= startCall(caller, message.args, starting);
      else if (message.stdin === null) running?.stdin.end();
      else running?.stdin.write(Buffer.from(message.stdin, "base64"));
    });
}

/** A caller that is killed leaves half a line. */
function parsed(line: string): ToDeliverable | undefined {
  try {
    return JSON.parse(line) as ToDeliverable;
  } catch {
    return undefined;
  }
}

function startCall(caller: Socket, args: string[], starting: Starting): Running {
  const { sandbox, command, limits } = starting;
  const send = (message: FromDeliverable): boolean => caller.write(`${JSON.stringify(message)}\n`);
  const run = command.command;
  starting.onReached();
  const running = sandbox.start({
    ...command,
    command: args.length > 0 ? ["/bin/sh", "-c", `${run.trimEnd()} "$@"`, "sh", ...args] : run,
    access: { as: "deliverable", tests: 1 },
    limits: { ...sandboxLimits(limits, limits.test_seconds), outputBytes: Math.floor(limits.output_mb * MB) },
  });

  async function passOn(): Promise<Ending> {
    for await (const chunk of running.stdout) send({ stdout: (chunk as Buffer).toString("base64") });
    const ending = await running.ended;
    const { outcome, exitCode, log } = ending;
    const stderr = exitCode === null ? `${log}holdout: the deliverable passed its limit (${outcome})\n` : log;
    send({ stderr, exitCode: exitCode ?? (outcome === "time" ? EXIT_TIMED_OUT : EXIT_KILLED) });
    return ending;
  }
  starting.track(passOn());
  return running;
}
