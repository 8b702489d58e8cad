import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const values = new Map();

createServer(async (request, response) => {
  const { method, url: key } = request;
  if (method === "PUT") values.set(key, await text(request));
  else if (!values.has(key)) return response.writeHead(404).end();
  else if (method === "GET") return response.end(values.get(key));
  else if (method === "DELETE") values.delete(key);
  response.writeHead(204).end();
}).listen(process.env.PORT);
