/**
 * The relay's end inside a sandbox, where it joins loopback ports to Unix sockets. It has no more rights
 * than the command beside it, so nothing depends on its behaving.
 */
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { splice } from "./splice.js";

export interface PortForward {
  /** `out`: the command connects to `port`. `in`: the command listens there. */
  direction: "out" | "in";
  port: number;
  socket: string;
}

const HOST = "127.0.0.1";
const RETRY_MS = 10;
const OPTIONS = { allowHalfOpen: true, noDelay: true };

const toRelay = ({ socket }: PortForward): Socket => connect({ path: socket, ...OPTIONS });
const toCommand = ({ port }: PortForward): Socket => connect({ host: HOST, port, ...OPTIONS });

function awaitListening(forward: PortForward): void {
  const trial = toCommand(forward);
  trial.on("error", () => setTimeout(awaitListening, RETRY_MS, forward));
  trial.on("connect", () => {
    trial.destroy();
    offer(forward);
  });
}

/** The relay cannot connect inward, so a spare connection to it is kept open. It claims that by sending one byte. */
function offer(forward: PortForward): void {
  const spare = toRelay(forward);
  spare.once("data", (first: Buffer) => {
    offer(forward);
    const command = toCommand(forward);
    command.write(first.subarray(1));
    splice(spare, command);
  });
}

for (const forward of JSON.parse(process.argv[2] ?? "") as PortForward[]) {
  if (forward.direction === "in") {
    awaitListening(forward);
  } else {
    const server = createServer(OPTIONS, (command) => splice(command, toRelay(forward)));
    await once(server.listen(forward.port, HOST), "listening");
  }
}
console.log("listening");
