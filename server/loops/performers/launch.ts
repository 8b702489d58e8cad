/** What a role's process is started with. */
import { MB } from "../../support/bytes.js";
import { type ProcessOptions, type RunningProcess, startProcess } from "../../support/process.js";
import type { Workplace } from "../hooks.js";

/** Enough to find programs and a home. Holdout's tokens and the owner's other secrets stay behind. */
const SYSTEM_VARIABLES = [
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+_HOME|CLAUDE_(SECURESTORAGE_)?CONFIG_DIR)$/,
  /^(USERPROFILE|APPDATA|LOCALAPPDATA|SYSTEMROOT|TEMP)$/i,
];

/** Enough to sign in and reach a provider. */
const LOGIN_VARIABLES = [
  /^((HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i,
  /^(ANTHROPIC_\w+|API_TIMEOUT_MS|DISABLE_(TELEMETRY|ERROR_REPORTING|PROMPT_CACHING\w*))$/,
  /^CLAUDE_CODE_(OAUTH_TOKEN|USE_\w+|SKIP_\w+_AUTH|CLIENT_\w+|CERT_STORE|PROXY_RESOLVES_HOSTS)$/,
  /^CLAUDE_CODE_(MAX_RETRIES|MAX_OUTPUT_TOKENS|DISABLE_(NONESSENTIAL_TRAFFIC|EXPERIMENTAL_BETAS))$/,
];

/** A cloud's credentials are handed on only when Claude Code is told to use that cloud. */
const CLOUDS = {
  aws: { providers: ["BEDROCK", "MANTLE", "ANTHROPIC_AWS"], variables: /^AWS_/ },
  google: {
    providers: ["VERTEX", "ANTHROPIC_GOOGLE_CLOUD"],
    variables: /^(GOOGLE_|GCLOUD_|CLOUDSDK_|CLOUD_ML_|VERTEX_|METADATA_SERVER_DETECTION$)/,
  },
  azure: { providers: ["FOUNDRY"], variables: /^AZURE_/ },
};

export const usesCloud = (env: NodeJS.ProcessEnv, cloud: keyof typeof CLOUDS): boolean =>
  CLOUDS[cloud].providers.some((name) => /^(1|true|yes|on)$/i.test(env[`CLAUDE_CODE_USE_${name}`] ?? ""));

const matching = (env: NodeJS.ProcessEnv, patterns: RegExp[]): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => patterns.some((pattern) => pattern.test(name))));

export function loginVariables(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const clouds = (Object.keys(CLOUDS) as (keyof typeof CLOUDS)[]).filter((cloud) => usesCloud(env, cloud));
  return matching(env, [...LOGIN_VARIABLES, ...clouds.map((cloud) => CLOUDS[cloud].variables)]);
}

/** A role's tools are on loopback. Through a proxy they could not be reached, and their token would go to it. */
function withDirectLoopback(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const hosts = new Set(
    [env.no_proxy, env.NO_PROXY, "127.0.0.1"].flatMap((list) => list?.match(/[^\s,]+/g) ?? []),
  );
  const direct = hosts.has("*") ? "*" : [...hosts].join(",");
  return { ...env, no_proxy: direct, NO_PROXY: direct };
}

export interface Launch {
  argv: string[];
  options: ProcessOptions;
}

export function launch(command: readonly string[], env: NodeJS.ProcessEnv, workplace: Workplace): Launch {
  return {
    argv: workplace.wrap?.([...command]) ?? [...command],
    options: {
      cwd: workplace.cwd,
      env: withDirectLoopback({
        ...matching(env, SYSTEM_VARIABLES),
        ...loginVariables(env),
        ...workplace.env,
      }),
      killWithParent: true,
    },
  };
}

/** Starts a command of the owner's that performs a role or a part of one. It never outlives this process. */
export const startCommand = ({ argv, options }: Launch, more: ProcessOptions): RunningProcess =>
  startProcess(argv, { ...options, ...more, keepBytes: 8 * MB, killWithParent: true });
