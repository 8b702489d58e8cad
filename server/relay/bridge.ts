/**
 * The relay's end inside a sandbox, where it joins loopback ports to Unix sockets. It has no more rights
 * than the command beside it, so nothing depends on its behaving.
 */
import { once } from "node:events";
import { connect, createServer, type Socket } from "node:net";
import { splice } from "./splice.js";

export interface Crossing {
  /** `out`: the command connects to `port`. `in`: the command listens there. */
  direction: "out" | "in";
  port: number;
  socket: string;
}

const HOST = "127.0.0.1";
const RETRY_MS = 10;
const OPTIONS = { allowHalfOpen: true, noDelay: true };

const toRelay = ({ socket }: Crossing): Socket => connect({ path: socket, ...OPTIONS });
const toCommand = ({ port }: Crossing): Socket => connect({ host: HOST, port, ...OPTIONS });

function awaitListening(crossing: Crossing): void {
  const trial = toCommand(crossing);
  trial.on("error", () => setTimeout(awaitListening, RETRY_MS, crossing));
  trial.on("connect", () => {
    trial.destroy();
    offer(crossing);
  });
}

/** The relay cannot connect inward, so one connection is kept open for it. It takes that with one byte. */
function offer(crossing: Crossing): void {
  const spare = toRelay(crossing);
  spare.once("data", (first: Buffer) => {
    offer(crossing);
    const command = toCommand(crossing);
    command.write(first.subarray(1));
    splice(spare, command);
  });
}

for (const crossing of JSON.parse(process.argv[2] ?? "") as Crossing[]) {
  if (crossing.direction === "in") {
    awaitListening(crossing);
  } else {
    const server = createServer(OPTIONS, (command) => splice(command, toRelay(crossing)));
    await once(server.listen(crossing.port, HOST), "listening");
  }
}
console.log("listening");
