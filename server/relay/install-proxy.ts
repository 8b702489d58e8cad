/**
 * An HTTP proxy to `runtime.install_hosts` and nowhere else. No test is in reach while it is open.
 *
 * It has to know which hosts it could not reach, because a registry's outage must cost a worker nothing.
 * That is why it is not proxy-chain, which drops a tunnel that it cannot open and tells nobody.
 */
import { once } from "node:events";
import http, { type ClientRequest, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import https from "node:https";
import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { SECOND_MS } from "../support/clock.js";
import { Refusal } from "../support/refusal.js";
import { endpointOf, endpointsOf, portOf } from "../task/settings/services.js";
import type { OuterProxy, ProxyFor } from "./outer-proxy.js";
import { splice } from "./splice.js";

const TRIAL_MS = 10 * SECOND_MS;

export interface InstallProxy {
  server: Server;
  /** Throws the Refusal `unreachable` if a host that the install could not reach is down for us too. */
  requireUp: () => Promise<void>;
}

export function createInstallProxy(hosts: readonly string[], proxyFor: ProxyFor): InstallProxy {
  const missed = new Set<string>();
  const listed = new Set(hosts.flatMap(endpointsOf));
  const refusal = `An install may reach only these hosts: ${hosts.join(", ")}\n`;

  /** The name that is checked is the parsed one, and that same one is connected to. */
  function listedUrl(text: string): URL | undefined {
    const url = URL.parse(text);
    return url?.protocol === "http:" && listed.has(endpointOf(url)) ? url : undefined;
  }

  function forward(incoming: IncomingMessage, response: ServerResponse): void {
    const url = listedUrl(incoming.url ?? "");
    if (!url) return void response.writeHead(403).end(refusal);
    const outgoing = send(url, incoming, proxyFor(url.hostname)).on("response", (reply) => {
      response.writeHead(Math.max(reply.statusCode ?? 0, 200), reply.headers);
      pipeline(reply, response).catch(() => response.destroy());
    });
    outgoing.on("error", () => {
      missed.add(url.hostname);
      if (response.headersSent) response.destroy();
      else response.writeHead(502).end();
    });
    response.once("close", () => outgoing.destroy());
    incoming.pipe(outgoing);
  }

  function tunnel(incoming: IncomingMessage, sandbox: Duplex, head: Buffer): void {
    const url = listedUrl(`http://${incoming.url}`);
    if (!url) return void sandbox.end(`HTTP/1.1 403 Forbidden\r\n\r\n${refusal}`);
    const gone = new AbortController();
    sandbox.once("close", () => gone.abort());
    reach(url, proxyFor(url.hostname), gone.signal).then(
      (host) => {
        sandbox.write("HTTP/1.1 200 Connection established\r\n\r\n");
        host.write(head);
        splice(sandbox, host);
      },
      () => {
        missed.add(url.hostname);
        sandbox.end("HTTP/1.1 502 Bad Gateway\r\n\r\n");
      },
    );
  }

  /** An install could pick a port that its host never had open, so all that are listed are tried. */
  async function requireUp(): Promise<void> {
    const urls = [...listed].map((endpoint) => new URL(`http://${endpoint}`));
    for (const hostname of missed) {
      const trials = urls
        .filter((url) => url.hostname === hostname)
        .map(async (url) => (await reach(url, proxyFor(hostname), AbortSignal.timeout(TRIAL_MS))).destroy());
      await Promise.any(trials).catch(() => {
        const hint = "Check runtime.install_hosts in holdout.yaml, and this machine's network.";
        throw new Refusal("unreachable", `The install's host ${hostname} cannot be reached.`, hint);
      });
    }
  }

  return { server: http.createServer(forward).on("connect", tunnel), requireUp };
}

function send(url: URL, { method, headers }: IncomingMessage, proxy?: OuterProxy): ClientRequest {
  const path = (proxy ? url.origin : "") + url.pathname + url.search;
  return request(proxy?.url ?? url, {
    method,
    path,
    headers: { ...headers, ...proxy?.headers, host: url.host },
  });
}

async function reach(url: URL, proxy: OuterProxy | undefined, signal: AbortSignal): Promise<Socket> {
  if (!proxy) {
    const host = connect({ host: hostOf(url), port: portOf(url), allowHalfOpen: true, signal });
    await once(host, "connect");
    return host;
  }
  const path = endpointOf(url);
  const asked = request(proxy.url, {
    method: "CONNECT",
    path,
    headers: { ...proxy.headers, host: path },
    signal,
  });
  const [reply, host, head] = (await once(asked.end(), "connect")) as [IncomingMessage, Socket, Buffer];
  if (reply.statusCode !== 200) {
    host.destroy();
    throw new Error(`The proxy refused ${path}.`);
  }
  host.unshift(head);
  return host;
}

const request = (to: URL, options: http.RequestOptions): ClientRequest =>
  (to.protocol === "https:" ? https : http).request({
    host: hostOf(to),
    port: portOf(to),
    agent: false,
    ...options,
  });

/** Without the brackets of an IPv6 address. */
const hostOf = (url: URL): string => url.hostname.replace(/^\[|\]$/g, "");
