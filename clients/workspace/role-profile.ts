/**
 * The sandbox of a worker's role, around the whole of Claude Code. Unlike a deliverable's it runs as the
 * owner and keeps the network. It starts from nothing and is shown only what is listed here, so the
 * owner's home and a validator elsewhere on the machine are not hidden from it but absent.
 */
import { join } from "node:path";
import {
  deviceArgs,
  envArgs,
  hostPaths,
  ISOLATION,
  NODE_BIN,
  type SandboxRuntime,
  SYSTEM_PATH,
  systemArgs,
} from "../../server/sandbox/index.js";

/** Set inside, so that Holdout knows not to start a sandbox within the sandbox. */
export const INSIDE_VARIABLE = "HOLDOUT_SANDBOX";

/** What programs need of `/etc` to start, find hosts and trust certificates, and Claude Code's own policy. */
const ETC = `alternatives ld.so.cache localtime timezone os-release passwd group protocols services mime.types
  hosts resolv.conf nsswitch.conf gai.conf ssl/certs ssl/cert.pem ssl/openssl.cnf ca-certificates pki/tls/certs
  pki/ca-trust crypto-policies fonts chromium chromium.d claude-code`
  .split(/\s+/)
  .map((name) => `/etc/${name}`);

/** The places under `/usr` where people keep projects. */
const SOURCE_FOLDERS = ["/usr/src", "/usr/local/src"];

const HOME = "/run/holdout/home";
const CLAUDE_CONFIG = "/run/holdout/claude";
const LOGIN = "/run/holdout/login";
const COMMANDS = "/run/holdout/commands";
const EMPTY = "/run/holdout/empty";

export const LOGIN_FILE = ".credentials.json";

export interface RoleView extends SandboxRuntime {
  hidden: readonly string[];
  /** Without one, the role works in an empty folder. */
  workTree?: { dir: string; writable: boolean; readOnly: readonly string[] };
  /** Folders of this call's own on the host: its home, Claude Code's sessions, and commands for its PATH. */
  own: { home: string; claude: string; commands: string };
  /**
   * The one file of the owner's Claude Code that is shared. It is writable, since a login is renewed in use.
   * A renewal's token works only once, so all roles also share the folder in which Claude Code takes its lock.
   */
  login?: { file: string; lockDir: string };
}

export function roleArgs({ workTree, own, login, ...view }: RoleView): string[] {
  const shown = [...view.mounts, ...(workTree ? [workTree.dir] : [])];
  const readOnly = (path: string): string[] => ["--ro-bind", path, path];
  const bind = (source: string, target = source): string[] => ["--bind", source, target];
  return [
    [...ISOLATION, "--share-net", "--cap-drop", "ALL"],
    systemArgs(),
    ETC.flatMap((path) => ["--ro-bind-try", path, path]),
    ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", ...deviceArgs(view.devices)],
    hostPaths(shown, [...SOURCE_FOLDERS, ...view.hidden], () => true).args(),
    workTree?.writable ? [...bind(workTree.dir), ...workTree.readOnly.flatMap(readOnly)] : [],
    [...bind(own.home, HOME), ...bind(own.claude, CLAUDE_CONFIG), "--ro-bind", own.commands, COMMANDS],
    login ? [...bind(login.lockDir, LOGIN), ...envArgs({ CLAUDE_SECURESTORAGE_CONFIG_DIR: LOGIN })] : [],
    // Both places, since an older Claude Code does not know that variable.
    login ? [LOGIN, CLAUDE_CONFIG].flatMap((dir) => bind(login.file, join(dir, LOGIN_FILE))) : [],
    ["--dir", EMPTY, "--chdir", workTree?.dir ?? EMPTY, "--remount-ro", "/"],
    ["CONFIG", "CACHE", "DATA", "STATE"].flatMap((kind) => ["--unsetenv", `XDG_${kind}_HOME`]),
    envArgs({ SHELL: "/bin/bash", ...view.env, HOME, TMPDIR: "/tmp", CLAUDE_CONFIG_DIR: CLAUDE_CONFIG }),
    envArgs({ PATH: [...view.path, COMMANDS, NODE_BIN, SYSTEM_PATH].join(":"), [INSIDE_VARIABLE]: "1" }),
    ["--"],
  ].flat();
}
