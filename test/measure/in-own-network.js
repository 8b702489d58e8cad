/** Run in a network namespace of its own: gives it one way out, to the queue, and starts `holdout runner`. */
import { spawn } from "node:child_process";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { HOLDOUT } from "../support/cli.js";

const [socket] = process.argv.slice(2);
const server = createServer((inside) => pipeline(inside, connect(socket), inside, () => {}));

server.listen(0, "127.0.0.1", () => {
  const [node, ...args] = [...HOLDOUT, "runner", "--queue", `redis://127.0.0.1:${server.address().port}`];
  spawn(node, args, { stdio: "inherit" }).on("exit", (code) => process.exit(code ?? 1));
});
