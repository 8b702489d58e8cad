/** The proxy that this machine's own npm or pip goes through, and so an install must too. */
import { existsSync } from "node:fs";
import { unescape } from "node:querystring";
import { readText } from "../support/text.js";
import { readPackageSettings } from "./registries.js";

export interface OuterProxy {
  url: URL;
  /** Its password, which goes to the proxy and nowhere else. */
  headers: Record<string, string>;
}

/** Gives none for a host that is reached directly. */
export type ProxyFor = (hostname: string) => OuterProxy | undefined;

const ALWAYS_DIRECT = ["localhost", "127.0.0.1", "[::1]"];

export async function findOuterProxy(env: NodeJS.ProcessEnv): Promise<ProxyFor> {
  const { npm, pip } = await readPackageSettings(env);
  const variable = (name: string): string | undefined => env[name] || env[name.toUpperCase()];
  const ofNpm = (name: string): unknown => (name in npm ? npm[name] : withheld(name, npm));
  const named = [
    ofNpm("https-proxy"),
    ofNpm("proxy"),
    pip("proxy"),
    variable("https_proxy"),
    variable("http_proxy"),
  ];
  const address = named.find((each): each is string => typeof each === "string" && each !== "");
  const url = address && URL.parse(address.includes("://") ? address : `http://${address}`);
  if (!url) return () => undefined;

  const login = Buffer.from(unescape(`${url.username}:${url.password}`)).toString("base64");
  const proxy: OuterProxy = { url, headers: url.username ? { "proxy-authorization": `Basic ${login}` } : {} };
  const direct = [...ALWAYS_DIRECT, npm.noproxy, variable("no_proxy")].join().split(/[\s,]+/);
  return (hostname) => (direct.some((entry) => covers(entry, hostname)) ? undefined : proxy);
}

/** npm does not show a setting that has a password in it. */
function withheld(name: string, { userconfig, globalconfig }: Record<string, unknown>): string | undefined {
  const files = [userconfig, globalconfig].map(String).filter((file) => existsSync(file));
  return new RegExp(`^\\s*${name}\\s*=\\s*"?([^"\\s]+)`, "m").exec(
    files.map((file) => readText(file)).join("\n"),
  )?.[1];
}

/** An entry of `no_proxy` stands for a domain and all under it. */
const covers = (entry: string, hostname: string): boolean =>
  entry === "*" || `.${hostname}`.endsWith(`.${entry.replace(/^\*?\.|:\d+$/g, "")}`);
