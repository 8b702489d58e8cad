/** Where this machine's npm and pip fetch packages, so that a deliverable's `install` can too. */
import { tmpdir } from "node:os";
import { SECOND_MS } from "../support/clock.js";
import { runProcess } from "../support/process.js";

const PUBLIC_NPM = "https://registry.npmjs.org/";
const PUBLIC_PIP = "https://pypi.org/simple";
const PUBLIC_PIP_FILES = "files.pythonhosted.org";

export interface Registries {
  hosts: string[];
  /** What points a sandbox's npm and pip at them. Workers can read it, so it holds no credentials. */
  env: Record<string, string>;
}

interface PackageSettings {
  npm: Record<string, unknown>;
  pip: (name: string) => string | undefined;
}

export async function readPackageSettings(env: NodeJS.ProcessEnv): Promise<PackageSettings> {
  const ask = async (...argv: string[]): Promise<string> => {
    const result = await runProcess(argv, { env, cwd: tmpdir(), timeoutMs: 30 * SECOND_MS }).catch(
      () => undefined,
    );
    return result?.exitCode === 0 ? result.stdout : "";
  };
  const [npmSettings, pipSettings] = await Promise.all([
    ask("npm", "config", "list", "--json"),
    ask("python3", "-m", "pip", "config", "list"),
  ]);

  return {
    npm: JSON.parse(npmSettings || "{}"),
    // The environment overrides [install], which overrides [global].
    pip: (name) =>
      env[`PIP_${name.toUpperCase().replaceAll("-", "_")}`] ??
      ["install", "global"]
        .map((section) => new RegExp(`^${section}\\.${name}='(.*)'$`, "m").exec(pipSettings)?.[1])
        .find(Boolean),
  };
}

export async function findRegistries(env: NodeJS.ProcessEnv): Promise<Registries> {
  const settings = await readPackageSettings(env);
  const npm = Object.entries({ registry: env.npm_config_registry ?? PUBLIC_NPM, ...settings.npm })
    .filter(([key]) => /^(@.+:)?registry$/.test(key))
    .flatMap(([key, url]) => urlsIn(String(url)).map((url) => [key, url] as const));
  const [index] = urlsIn(settings.pip("index-url") ?? PUBLIC_PIP);
  const extras = urlsIn(settings.pip("extra-index-url")?.replaceAll("\\n", " ") ?? "");
  const isOffline = /^(1|true|yes|on)$/i.test(settings.pip("no-index") ?? "");
  const pip = isOffline ? [] : [index ?? [], extras].flat();

  const hosts = [...npm.map(([, url]) => url), ...pip].map((url) => url.host);
  if (hosts.includes("pypi.org")) hosts.push(PUBLIC_PIP_FILES);
  const variables = {
    ...Object.fromEntries(npm.map(([key, { href }]) => [`npm_config_${key}`, href])),
    PIP_NO_INDEX: isOffline ? "1" : "",
    PIP_INDEX_URL: index?.href ?? "",
    PIP_EXTRA_INDEX_URL: extras.join(" "),
    PIP_TRUSTED_HOST: pip.flatMap((url) => (url.protocol === "http:" ? url.host : [])).join(" "),
  };
  const needed = Object.entries(variables).filter(
    ([, value]) => !["", PUBLIC_NPM, PUBLIC_PIP].includes(value),
  );
  return { hosts: [...new Set(hosts)], env: Object.fromEntries(needed) };
}

/** Less any name and password. */
const urlsIn = (text: string): URL[] =>
  text
    .split(/\s+/)
    .flatMap((word) => URL.parse(word) ?? [])
    .filter(({ protocol }) => /^https?:$/.test(protocol))
    .map(({ origin, pathname }) => new URL(origin + pathname));
