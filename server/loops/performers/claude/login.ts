/**
 * How the owner's Claude Code signs in. Roles run without the owner's settings, which may hold hooks and
 * permissions. So the login that those settings hold is turned into variables, and roles get only these.
 */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { MINUTE_MS } from "../../../support/clock.js";
import { jsonIn } from "../../../support/json.js";
import { runProcess } from "../../../support/process.js";
import { readText } from "../../../support/text.js";
import { RunError } from "../../failure.js";
import { loginVariables, usesCloud } from "../launch.js";

const Settings = z.object({
  env: z
    .record(
      z.string(),
      z.unknown().transform((value) => String((value ?? "") as string)),
    )
    .default({}),
  apiKeyHelper: z.string().nullish(),
  awsCredentialExport: z.string().nullish(),
});

const AwsExport = z.object({
  Credentials: z.object({
    AccessKeyId: z.string(),
    SecretAccessKey: z.string(),
    SessionToken: z.string().optional(),
  }),
});

/** The variables that name a file or folder which Claude Code reads to sign in or to trust a server. */
const FILE_VARIABLES =
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|CLAUDE_CODE_CLIENT_(CERT|KEY)|GOOGLE_APPLICATION_CREDENTIALS|AWS_CA_BUNDLE|(ANTHROPIC|AWS|AZURE)_\w+_(FILE|PATH))$/;

const homeOf = (env: NodeJS.ProcessEnv): string => env.HOME ?? homedir();

export const claudeConfigDir = (env: NodeJS.ProcessEnv): string =>
  env.CLAUDE_CONFIG_DIR ?? join(homeOf(env), ".claude");

const cannotSignIn = (why: string): RunError =>
  new RunError("claude_unavailable", `Claude Code is not signed in: ${why}`);

const settingsFile = (env: NodeJS.ProcessEnv): string => join(claudeConfigDir(env), "settings.json");

/** Gives nothing for a file that is not valid. */
function readSettings(env: NodeJS.ProcessEnv): z.output<typeof Settings> | undefined {
  const file = settingsFile(env);
  return Settings.safeParse(jsonIn((existsSync(file) && readText(file).trim()) || "{}")).data;
}

/** The settings' variables win over the environment's, as they do in Claude Code. */
function configuredEnv(env: NodeJS.ProcessEnv, settings = readSettings(env)): NodeJS.ProcessEnv {
  const login = loginVariables({ ...env, ...settings?.env });
  const gcloud = login.CLOUDSDK_CONFIG ?? join(homeOf(env), ".config/gcloud");
  const googleKey = join(gcloud, "application_default_credentials.json");
  if (usesCloud(login, "google") && existsSync(googleKey)) login.GOOGLE_APPLICATION_CREDENTIALS ??= googleKey;
  return { ...env, ...login };
}

/** `env` with the owner's login. Helpers run here, for each process, since a sandbox would lack what they need. */
export async function withLogin(env: NodeJS.ProcessEnv, signal?: AbortSignal): Promise<NodeJS.ProcessEnv> {
  const settings = readSettings(env);
  // Ignoring the file could send hidden tests past a gateway that it names.
  if (!settings)
    throw cannotSignIn(`${settingsFile(env)} is not valid, and may hold its login. Correct that file.`);
  const { apiKeyHelper, awsCredentialExport, env: configured } = settings;
  const login = configuredEnv(env, settings);

  async function outputOf(name: string, line: string): Promise<string> {
    const options = { env: { ...env, ...configured }, cwd: homeOf(env), signal, timeoutMs: MINUTE_MS };
    const { exitCode, stdout, stderr } = await runProcess(["/bin/sh", "-c", line], options);
    if (exitCode === 0 && stdout.trim()) return stdout.trim();
    throw cannotSignIn(`the ${name} in its settings failed. ${stderr.slice(-300).trim()}`);
  }

  if (apiKeyHelper && !login.ANTHROPIC_API_KEY && !login.ANTHROPIC_AUTH_TOKEN) {
    // Claude Code sends a helper's key in both headers.
    const key = await outputOf("apiKeyHelper", apiKeyHelper);
    Object.assign(login, { ANTHROPIC_API_KEY: key, ANTHROPIC_AUTH_TOKEN: key });
  }
  if (awsCredentialExport && usesCloud(login, "aws")) {
    const keys = AwsExport.safeParse(jsonIn(await outputOf("awsCredentialExport", awsCredentialExport))).data
      ?.Credentials;
    if (!keys) throw cannotSignIn("the awsCredentialExport in its settings printed no credentials.");
    Object.assign(login, {
      AWS_PROFILE: undefined, // it would win over the keys
      AWS_ACCESS_KEY_ID: keys.AccessKeyId,
      AWS_SECRET_ACCESS_KEY: keys.SecretAccessKey,
      AWS_SESSION_TOKEN: keys.SessionToken,
    });
  }
  return login;
}

/** What a sandbox must show for that login to work. `awsDir` must also be found as `~/.aws` there. */
export function loginFiles(env: NodeJS.ProcessEnv): { paths: string[]; awsDir?: string } {
  const login = loginVariables(configuredEnv(env));
  const aws = join(homeOf(env), ".aws");
  const awsDir = usesCloud(login, "aws") && existsSync(aws) ? aws : undefined;
  const named = Object.entries(login).flatMap(([name, path]) =>
    path && FILE_VARIABLES.test(name) ? path : [],
  );
  return { paths: [...named, ...(awsDir ? [awsDir] : [])].filter((path) => existsSync(path)), awsDir };
}
