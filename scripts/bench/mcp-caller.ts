/** Calls `query` over a bare socket: the SDK's client, or even Node's, would cost as much as the server. */
import { connect } from "node:net";

const BODY = JSON.stringify({
  jsonrpc: "2.0",
  id: 1,
  method: "tools/call",
  params: { name: "query", arguments: {} },
});

/** Makes `count` calls on one connection, each after the reply to the last. */
export function callQuery(url: string, token: string, count = 1): Promise<void> {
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

  return new Promise((resolve, reject) => {
    let [left, reply] = [count, ""];
    const socket = connect({ host: hostname, port: Number(port), noDelay: true }).setEncoding("latin1");
    socket.on("error", reject).on("close", () => reject(new Error(`The service was not open: ${reply}`)));
    socket.on("data", (chunk: string) => {
      reply += chunk;
      if (!reply.includes('"open"')) return;
      reply = "";
      if (--left > 0) return void socket.write(request);
      resolve();
      socket.destroy();
    });
    socket.setTimeout(30_000, () => socket.destroy()).write(request);
  });
}
