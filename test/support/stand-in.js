import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** An HTTP server on loopback that records its requests. `answer` gives `{ status?, body?, headers? }`. */
export async function startStandIn(t, answer = async () => ({})) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const request = { method, url, headers, body: await text(incoming) };
    requests.push(request);
    const { status = 200, body = "{}", headers: replyHeaders } = await answer(request);
    response.writeHead(status, replyHeaders).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.teardown(() => server.close().closeAllConnections());
  const { port } = server.address();
  return { requests, port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` };
}
