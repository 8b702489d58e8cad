/** An HTTP proxy to `runtime.install_hosts` and nowhere else. No test is in reach while it is open. */
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import { existsSync } from "node:fs";
import { connect } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { endpointsOf, portOf } from "./settings.js";
import { splice } from "./splice.js";

export const PROXY_PORT = 18079;

const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt";

/** npm and pip bring their own list of authorities, which would lack that of a company's mirror. */
export const PROXY_ENV: Record<string, string> = {
  HTTP_PROXY: PROXY_URL,
  HTTPS_PROXY: PROXY_URL,
  http_proxy: PROXY_URL,
  https_proxy: PROXY_URL,
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
  ...(existsSync(CERTIFICATES) && { NODE_EXTRA_CA_CERTS: CERTIFICATES, PIP_CERT: CERTIFICATES }),
};

export function createInstallProxy(hosts: readonly string[]): Server {
  const listed = new Set(hosts.flatMap(endpointsOf));
  const refusal = `An install may reach only these hosts: ${hosts.join(", ")}\n`;

  /** The name that is checked is the parsed one, and that same one is connected to. */
  function listedUrl(text: string): URL | undefined {
    const url = URL.parse(text);
    return url?.protocol === "http:" && listed.has(`${url.hostname}:${portOf(url)}`) ? url : undefined;
  }

  function forward(incoming: IncomingMessage, response: ServerResponse): void {
    const url = listedUrl(incoming.url ?? "");
    if (!url) return void response.writeHead(403).end(refusal);
    const headers = { ...incoming.headers, host: url.host };
    const { hostname, port, pathname, search } = url;
    const to = { host: unbracketed(hostname), port, path: pathname + search };
    const outgoing = request({ ...to, method: incoming.method, headers, agent: false }, (reply) => {
      response.writeHead(Math.max(reply.statusCode ?? 0, 200), reply.headers);
      pipeline(reply, response).catch(() => response.destroy());
    });
    outgoing.on("error", () => (response.headersSent ? response.destroy() : response.writeHead(502).end()));
    response.once("close", () => outgoing.destroy());
    incoming.pipe(outgoing);
  }

  function tunnel(incoming: IncomingMessage, sandbox: Duplex, head: Buffer): void {
    const url = listedUrl(`http://${incoming.url}`);
    if (!url) return void sandbox.end(`HTTP/1.1 403 Forbidden\r\n\r\n${refusal}`);
    const host = connect({ host: unbracketed(url.hostname), port: portOf(url), allowHalfOpen: true });
    const unreachable = (): void => void sandbox.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
    host.once("error", unreachable).once("connect", () => {
      sandbox.write("HTTP/1.1 200 Connection established\r\n\r\n");
      host.off("error", unreachable).write(head);
      splice(sandbox, host);
    });
    sandbox.once("close", () => host.destroy());
  }

  return createServer(forward).on("connect", tunnel);
}

const unbracketed = (hostname: string): string => hostname.replace(/^\[|\]$/g, "");
