/** A sandbox whose commands reach, through the relay, what their `access` allows. */
import { PassThrough } from "node:stream";
import { buffer } from "node:stream/consumers";
import { createSandbox } from "../sandbox/sandbox.js";
import type { Command, Ending, NetworkAccess, Running, Sandbox, SandboxRuntime } from "../sandbox/types.js";
import { memoize } from "../support/memoize.js";
import { type Service, type Services, servicesFor, urlVariable } from "../task/settings/services.js";
import { installEnv, PROXY_PORT } from "./install-env.js";
import { createInstallProxy } from "./install-proxy.js";
import { findOuterProxy } from "./outer-proxy.js";
import { createRelay, type RelayRoute } from "./relay.js";
import { readKey } from "./services/keys.js";
import { createServiceProxy, type ServiceProxyEvents } from "./services/service-proxy.js";
import { createUpstream, type Upstream } from "./services/upstream.js";

/** Plain data with absolute paths and no key, so that it can be sent to a runner. */
export interface RelayedSettings {
  runtime?: Partial<SandboxRuntime> & { install_hosts?: readonly string[] };
  services?: Services;
  hiddenPaths?: readonly string[];
}

/** One route of one command. */
interface Link {
  route: RelayRoute;
  env: Record<string, string>;
  /** Throws if what the command could not get an answer from turns out to be down. */
  afterEnd(ending: Ending): Promise<void>;
}

const FIRST_SERVICE_PORT = PROXY_PORT + 1;

export function createRelayedSandbox(
  settings: RelayedSettings,
  env: NodeJS.ProcessEnv,
  moreHiddenPaths?: () => readonly string[],
): Sandbox {
  const { runtime, services = {}, hiddenPaths } = settings;
  const installHosts = runtime?.install_hosts ?? [];
  const sandbox = createSandbox({ runtime, hiddenPaths, moreHiddenPaths, env });
  const relay = createRelay(sandbox);
  const outerProxy = memoize(() => findOuterProxy(env));
  const upstreams = new Map<string, Upstream>();

  function upstreamOf(name: string, service: Service): Upstream {
    const upstream = upstreams.get(name) ?? createUpstream(name, service, readKey(name, service, env), env);
    upstreams.set(name, upstream);
    return upstream;
  }

  const needsRelay = (access?: NetworkAccess): access is NetworkAccess =>
    access !== undefined &&
    (access.as === "install" ? installHosts : servicesFor(access.as, services)).length > 0;

  async function linksFor(access: NetworkAccess, events: ServiceProxyEvents): Promise<Link[]> {
    if (access.as === "install") {
      const { server, requireUp } = createInstallProxy(installHosts, await outerProxy());
      const afterEnd: Link["afterEnd"] = async ({ exitCode }) => (exitCode === 0 ? undefined : requireUp());
      return [
        { route: { direction: "out", port: PROXY_PORT, server }, env: installEnv(runtime?.env), afterEnd },
      ];
    }
    return servicesFor(access.as, services).map(([name, service], index) => {
      const upstream = upstreamOf(name, service);
      const proxy = createServiceProxy(service, upstream, access.tests, events);
      const port = FIRST_SERVICE_PORT + index;
      return {
        route: { direction: "out", port, server: proxy.server },
        env: { [urlVariable(name, service)]: `http://127.0.0.1:${port}` },
        afterEnd: async () => (proxy.hasUnanswered() ? upstream.requireUp() : undefined),
      };
    });
  }

  async function runLinked(
    command: Command,
    access: NetworkAccess,
    onStart: (running: Running) => void,
  ): Promise<Ending> {
    let running: Running | undefined;
    let capped = false;
    const outages: unknown[] = [];
    const links = await linksFor(access, {
      onDelay: (timeMs) => running?.extend(timeMs),
      onCap() {
        capped = true;
        running?.stop();
      },
      onOutage(error) {
        outages.push(error);
        running?.stop();
      },
    });
    const env = Object.assign({}, ...links.map((link) => link.env), command.env) as Record<string, string>;
    const routes = links.map((link) => link.route);
    const ending = await relay.withRoutes({ ...command, env }, routes, (bridged) => {
      running = sandbox.start(bridged);
      onStart(running);
      return running.ended;
    });
    if (outages.length > 0) throw outages[0];
    if (capped) return { ...ending, outcome: "calls", exitCode: null };
    for (const link of links) await link.afterEnd(ending);
    return ending;
  }

  function start(command: Command): Running {
    const { access } = command;
    if (!needsRelay(access)) return sandbox.start(command);
    return deferred((onStart) => runLinked(command, access, onStart));
  }

  return {
    ...sandbox,
    start,
    async run(command) {
      if (!needsRelay(command.access)) return sandbox.run(command);
      const running = start(command);
      running.stdin.end(command.input);
      const [ending, stdout] = await Promise.all([running.ended, buffer(running.stdout)]);
      return { ...ending, stdout };
    },
    async check() {
      for (const [name, service] of Object.entries(services)) upstreamOf(name, service);
      await sandbox.check();
    },
  };
}

/** Stands in for a command that starts once its routes are open. */
function deferred(run: (onStart: (running: Running) => void) => Promise<Ending>): Running {
  const [stdin, stdout] = [new PassThrough(), new PassThrough()];
  let onStart: (running: Running) => void;
  const started = new Promise<Running>((resolve) => (onStart = resolve));
  let piped = false;
  const ended = run((running) => {
    piped = true;
    stdin.pipe(running.stdin);
    running.stdout.pipe(stdout);
    stdout.once("close", () => running.stdout.destroy());
    onStart(running);
  });
  ended.catch(() => {
    if (!piped) stdout.end();
    stdin.resume();
  });
  return {
    stdin,
    stdout,
    ended,
    allow: (timeMs) => void started.then((running) => running.allow(timeMs)),
    extend: (timeMs) => void started.then((running) => running.extend(timeMs)),
    stop: () => void started.then((running) => running.stop()),
  };
}
