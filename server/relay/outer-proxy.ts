/** The proxy that this machine's own npm or pip goes through, and so an install must too. */
import { existsSync } from "node:fs";
import { unescape } from "node:querystring";
import { isDirect, parseProxy, proxyVariable } from "../support/proxy.js";
import { readText } from "../support/text.js";
import { readPackageSettings } from "./registries.js";

export interface OuterProxy {
  url: URL;
  /** Its password, which goes to the proxy and nowhere else. */
  headers: Record<string, string>;
}

/** Gives none for a host that is reached directly. */
export type ProxyFor = (hostname: string) => OuterProxy | undefined;

export async function findOuterProxy(env: NodeJS.ProcessEnv): Promise<ProxyFor> {
  const { npm, pip } = await readPackageSettings(env);
  const ofNpm = (name: string): unknown => (name in npm ? npm[name] : withheld(name, npm));
  const named = [
    ofNpm("https-proxy"),
    ofNpm("proxy"),
    pip("proxy"),
    proxyVariable(env, "https_proxy"),
    proxyVariable(env, "http_proxy"),
  ];
  const address = named.find((each): each is string => typeof each === "string" && each !== "");
  const url = address && parseProxy(address);
  if (!url) return () => undefined;

  const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64");
  const proxy: OuterProxy = { url, headers: url.username ? { "proxy-authorization": `Basic ${login}` } : {} };
  const direct = [npm.noproxy, proxyVariable(env, "no_proxy")];
  return (hostname) => (isDirect(hostname, direct) ? undefined : proxy);
}

/** npm does not show a setting that has a password in it. */
function withheld(name: string, { userconfig, globalconfig }: Record<string, unknown>): string | undefined {
  const files = [userconfig, globalconfig].map(String).filter((file) => existsSync(file));
  return new RegExp(`^\\s*${name}\\s*=\\s*"?([^"\\s]+)`, "m").exec(
    files.map((file) => readText(file)).join("\n"),
  )?.[1];
}
