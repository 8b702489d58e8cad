/** What a role's process is started with. */
import type { ProcessOptions } from "../../support/process.js";
import type { Workplace } from "../hooks.js";

/** Enough to find programs, sign in and reach a provider. Holdout's tokens and the owner's other secrets stay behind. */
const HANDED_ON = [
  /^(PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LC_\w+|XDG_\w+_HOME)$/,
  /^(USERPROFILE|APPDATA|LOCALAPPDATA|SYSTEMROOT|TEMP)$/i,
  /^((HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR))$/i,
  /^(ANTHROPIC_\w+|CLAUDE_CONFIG_DIR|API_TIMEOUT_MS|DISABLE_(TELEMETRY|ERROR_REPORTING|PROMPT_CACHING))$/,
  /^CLAUDE_CODE_(OAUTH_TOKEN|MAX_RETRIES|DISABLE_NONESSENTIAL_TRAFFIC|USE_\w+|SKIP_\w+_AUTH|CLIENT_\w+)$/,
];

/** A cloud's credentials are handed on only when Claude Code is to use that cloud. */
const BY_PROVIDER = {
  CLAUDE_CODE_USE_BEDROCK: /^AWS_/,
  CLAUDE_CODE_USE_VERTEX: /^(GOOGLE_|GCLOUD_|CLOUD_ML_|VERTEX_)/,
  CLAUDE_CODE_USE_FOUNDRY: /^AZURE_/,
};

export function handedOn(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const providers = Object.entries(BY_PROVIDER).flatMap(([flag, names]) => (env[flag] ? [names] : []));
  const allowed = [...HANDED_ON, ...providers];
  return Object.fromEntries(
    Object.entries(env).filter(([name]) => allowed.some((names) => names.test(name))),
  );
}

export function launch(
  command: readonly string[],
  env: NodeJS.ProcessEnv,
  workplace: Workplace,
): { argv: string[]; options: ProcessOptions } {
  return {
    argv: workplace.wrap?.([...command]) ?? [...command],
    options: { cwd: workplace.cwd, env: { ...handedOn(env), ...workplace.env }, killWithParent: true },
  };
}
