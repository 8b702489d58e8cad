import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

/** Gives the first truthy result of `look`, for a state that sends no event. */
export async function until(look) {
  for (;;) {
    const found = await look();
    if (found) return found;
    await sleep(20);
  }
}

/** For a program that cannot pick a free port by itself. */
export async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
