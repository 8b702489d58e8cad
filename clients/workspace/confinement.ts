/**
 * Confines a role that has a shell or file tools. With bubblewrap, all of Claude Code runs in a sandbox.
 * Without it, Claude Code's own sandbox holds the shell, and its restricted mode the file tools.
 */
import { existsSync, realpathSync } from "node:fs";
import { mkdir, symlink, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, join } from "node:path";
import { quote } from "shell-quote";
import { claudeConfigDir, loginFiles, notInstalled, type Workplace } from "../../server/loops/index.js";
import { ancestors, diagnose, findProgram, type SandboxRuntime } from "../../server/sandbox/index.js";
import { packagePath } from "../../server/support/package.js";
import { remove } from "../../server/support/paths.js";
import { runProcess } from "../../server/support/process.js";
import { INSIDE_VARIABLE, LOGIN_FILE, type RoleView, roleArgs } from "./role-profile.js";

export interface ConfinementOptions {
  env: NodeJS.ProcessEnv;
  /** The command that starts Claude Code. */
  claude: readonly string[];
  /** The owner's own folders, which stay out of reach wherever they lie. The home always does. */
  hidden: readonly string[];
  runtime?: Partial<SandboxRuntime>;
}

export interface Place {
  /** A folder for this call alone, out of any role's reach. The same one resumes the same session. */
  scratchDir: string;
  workTree?: RoleView["workTree"];
  /** Further paths to show read-only, such as the objects that the work tree's git borrows. */
  mounts?: readonly string[];
}

export interface Confinement {
  kind: "bubblewrap" | "claude";
  /** Refuses, with the fix, if bubblewrap is there and cannot start. */
  check(scratchDir: string): Promise<void>;
  workplace(place: Place): Promise<Workplace>;
}

export function createConfinement(options: ConfinementOptions): Confinement {
  const { env } = options;
  const home = env.HOME ?? homedir();
  const runtime: SandboxRuntime = { mounts: [], path: [], env: {}, devices: [], ...options.runtime };
  const hidden = [...options.hidden, ...(home === "/" ? [] : [home])];
  const bubblewrap = process.platform === "linux" ? findProgram("bwrap", env) : undefined;
  const [claudeName = "", ...claudeArgs] = options.claude;

  async function inBubblewrap(
    program: string,
    { scratchDir, workTree, mounts = [] }: Place,
  ): Promise<Workplace> {
    const found = findProgram(claudeName, env);
    const claude = found ? realpathSync(found) : claudeName;
    const own = await makeOwnFolders(scratchDir, {
      holdout: [process.execPath, packagePath("dist/clients/cli/main.js")],
      claude: [claude, ...claudeArgs],
    });
    const { paths, awsDir } = loginFiles(env);
    await remove(join(own.home, ".aws"));
    if (awsDir) await symlink(awsDir, join(own.home, ".aws"));
    const ours = [...holdoutFiles(), found && claude, ...paths].flatMap((path) =>
      path && existsSync(path) ? path : [],
    );
    const login = await sharedLogin(env.CLAUDE_SECURESTORAGE_CONFIG_DIR || claudeConfigDir(env));
    const args = roleArgs({
      ...runtime,
      mounts: [...runtime.mounts, ...mounts, ...ours],
      hidden,
      workTree,
      own,
      login,
    });
    return {
      cwd: workTree?.dir,
      loadsProject: workTree !== undefined,
      wrap([name = "", ...rest]) {
        if (name === claudeName && !found) throw notInstalled(`${name} was not found`);
        return [program, ...args, name === claudeName ? claude : name, ...rest];
      },
    };
  }

  /** Without `loadsProject` the engine runs Claude Code restricted, which keeps file tools to the work tree. */
  function inClaudesSandbox({ workTree, mounts = [] }: Place): Workplace {
    const readOnly = workTree?.writable ? workTree.readOnly : workTree ? [workTree.dir] : [];
    const settings = {
      sandbox: {
        enabled: true,
        failIfUnavailable: true,
        allowUnsandboxedCommands: false,
        network: { allowedDomains: ["*"], allowLocalBinding: true },
        filesystem: {
          denyRead: hidden,
          allowRead: [
            ...runtime.mounts,
            ...mounts,
            ...holdoutFiles(),
            dirname(process.execPath),
            ...(workTree ? [workTree.dir] : []),
          ],
          denyWrite: readOnly,
        },
      },
      permissions: { deny: readOnly.flatMap((path) => [`Edit(/${path})`, `Edit(/${path}/**)`]) },
    };
    const path = [...runtime.path, env.PATH ?? ""].join(":");
    return {
      cwd: workTree?.dir,
      env: { ...runtime.env, PATH: path },
      flags: ["--settings", JSON.stringify(settings)],
    };
  }

  async function workplace(place: Place): Promise<Workplace> {
    if (env[INSIDE_VARIABLE]) return { cwd: place.workTree?.dir, loadsProject: true };
    return bubblewrap ? inBubblewrap(bubblewrap, place) : inClaudesSandbox(place);
  }

  async function check(scratchDir: string): Promise<void> {
    const argv = (await workplace({ scratchDir })).wrap?.(["true"]);
    const ended = argv && (await runProcess(argv, { env: {} }));
    await remove(scratchDir);
    if (ended && ended.exitCode !== 0) throw diagnose(ended.stderr, env);
  }

  return { kind: bubblewrap ? "bubblewrap" : "claude", check, workplace };
}

/** What `holdout improve` needs to run, and not the folder around it, which may hold a project. */
const holdoutFiles = (): string[] => [
  ...["package.json", "dist", "migrations", "server/library", "node_modules"].map((part) =>
    packagePath(part),
  ),
  ...ancestors(packagePath()).filter((folder) => basename(folder) === "node_modules"),
];

async function sharedLogin(configDir: string): Promise<RoleView["login"]> {
  const [file, lockDir] = [join(configDir, LOGIN_FILE), join(configDir, "holdout-login-lock")];
  if (!existsSync(file)) return undefined;
  await mkdir(lockDir, { recursive: true, mode: 0o700 });
  return { file, lockDir };
}

async function makeOwnFolders(
  scratchDir: string,
  commands: Record<string, string[]>,
): Promise<RoleView["own"]> {
  const own = {
    home: join(scratchDir, "home"),
    claude: join(scratchDir, "claude"),
    commands: join(scratchDir, "commands"),
  };
  for (const folder of Object.values(own)) await mkdir(folder, { recursive: true, mode: 0o700 });
  // The login is mounted here, so an earlier process of this call must not have left a link in its place.
  await remove(join(own.claude, LOGIN_FILE));
  for (const [name, argv] of Object.entries(commands)) {
    await writeFile(join(own.commands, name), `#!/bin/sh\nexec ${quote(argv)} "$@"\n`, { mode: 0o700 });
  }
  return own;
}
