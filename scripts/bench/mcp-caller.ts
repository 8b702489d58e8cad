/** Calls `query` over a bare socket: the SDK's client, or even Node's, would cost as much as the server. */
import { connect, type Socket } from "node:net";

/** Less than either server keeps a connection. */
const IDLE_MS = 3000;

const BODY = JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name: "query", arguments: {} },
});

/** Each call takes an idle connection, or opens another. */
export function queryCaller(url: string, token: string): () => Promise<void> {
  const { host, hostname, port } = new URL(url);
  const request = [
    "POST /mcp HTTP/1.1",
    `Host: ${host}`,
    `Authorization: Bearer ${token}`,
    "Accept: application/json, text/event-stream",
    "Content-Type: application/json",
    `Content-Length: ${BODY.length}`,
    "",
    BODY,
  ].join("\r\n");

  const idle = new Set<Socket>();

  function open(): Socket {
    const socket = connect({ host: hostname, port: Number(port), noDelay: true }).setEncoding("latin1");
    return socket.setTimeout(IDLE_MS, () => idle.delete(socket) && socket.destroy()).on("error", () => {});
  }

  return () =>
    new Promise((resolve, reject) => {
      const [socket = open()] = idle;
      idle.delete(socket);
      let reply = "";
      const fail = (): void => reject(new Error(`The service was not open: ${reply}`));
      function listen(chunk: string): void {
        reply += chunk;
        if (/^HTTP\S+ [45]|"isError":true|"blocked"/.test(reply)) return fail();
        if (!reply.includes('"open"')) return;
        idle.add(socket.off("data", listen).off("close", fail));
        resolve();
      }
      socket.on("data", listen).on("close", fail).write(request);
    });
}
