/** Outgoing HTTP by way of the proxy that the environment names. Node.js does not do that by itself. */
import http, { type Agent, type ClientRequest, type RequestOptions } from "node:http";

const ALWAYS_DIRECT = ["localhost", "127.0.0.1", "[::1]"];

export const proxyVariable = (
  env: NodeJS.ProcessEnv,
  name: `${"http" | "https" | "no"}_proxy`,
): string | undefined => env[name] || env[name.toUpperCase()] || undefined;

export const parseProxy = (address: string): URL | null =>
  URL.parse(address.includes("://") ? address : `http://${address}`);

/** Each of `lists` is like `no_proxy`, where an entry stands for a domain and all under it. */
export const isDirect = (hostname: string, lists: readonly unknown[]): boolean =>
  [...ALWAYS_DIRECT, ...lists]
    .join()
    .split(/[\s,]+/)
    .some((entry) => entry === "*" || `.${hostname}`.endsWith(`.${entry.replace(/^\*?\.|:\d+$/g, "")}`));

/** The caller must still end the request. What it does not need is not loaded. */
export async function startRequest(
  url: URL,
  options: RequestOptions,
  env: NodeJS.ProcessEnv,
): Promise<ClientRequest> {
  const { request } = url.protocol === "https:" ? await import("node:https") : http;
  return request(url, { ...options, agent: (await proxyAgent(url, env)) ?? options.agent });
}

async function proxyAgent(url: URL, env: NodeJS.ProcessEnv): Promise<Agent | undefined> {
  const isSecure = url.protocol === "https:";
  const address = proxyVariable(env, isSecure ? "https_proxy" : "http_proxy");
  const proxy = address && parseProxy(address);
  if (!proxy || isDirect(url.hostname, [proxyVariable(env, "no_proxy")])) return undefined;
  return isSecure
    ? new (await import("https-proxy-agent")).HttpsProxyAgent(proxy)
    : new (await import("http-proxy-agent")).HttpProxyAgent(proxy);
}
