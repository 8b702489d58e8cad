/** Why a sandbox cannot start on this host, and what fixes it. */
import { existsSync, readFileSync } from "node:fs";
import { packagePath } from "../support/package.js";
import { Refusal } from "../support/refusal.js";

/** What a diagnosis needs to know of the machine. */
export interface HostFacts {
  /** A kernel setting, by its path under `/proc/sys`. */
  setting(name: string): string | undefined;
  inContainer: boolean;
  underSystemd: boolean;
}

export const cannotStart = (cause: string, fix: string): Refusal =>
  new Refusal("sandbox_unavailable", `The sandbox cannot start: ${cause}`, fix);

export const notLinux = (platform: string): Refusal =>
  cannotStart(
    `it needs Linux, and this is ${{ darwin: "macOS", win32: "Windows" }[platform] ?? platform}.`,
    platform === "win32"
      ? "Run the validator under WSL2 (`wsl --install`) or in a Linux VM. Clients work here as they are."
      : "Run the validator in a Linux VM, such as Lima or Multipass. Clients work here as they are.",
  );

export const unknownProcessor = (arch: string): Refusal =>
  cannotStart(
    `its system call filter is written for x64 and arm64 processors, and this Node.js is built for ${arch}.`,
    "Run the validator on an x64 or arm64 machine, with a 64-bit Node.js. Clients work here as they are.",
  );

export const bubblewrapMissing = (): Refusal =>
  cannotStart(
    "bubblewrap (`bwrap`) is not on PATH.",
    "Install it with `sudo apt-get install bubblewrap`, or with your system's package manager.",
  );

export const nodeFails = (complaint: string): Refusal =>
  cannotStart(
    `the server's Node.js does not run in it. ${complaint}`.trim(),
    `Add the folders of its libraries to runtime.mounts (\`ldd ${process.execPath}\` lists them), or use a build from nodejs.org.`,
  );

export const diskFull = (path: string): Refusal =>
  new Refusal(
    "disk_full",
    `The disk that holds ${path} is full.`,
    "Free some space, or set TMPDIR to a folder on a larger disk.",
  );

const thisHost = (env: NodeJS.ProcessEnv): HostFacts => ({
  setting: (name) =>
    existsSync(`/proc/sys/${name}`) ? readFileSync(`/proc/sys/${name}`, "utf8").trim() : undefined,
  inContainer: ["/.dockerenv", "/run/.containerenv"].some(existsSync) || "KUBERNETES_SERVICE_HOST" in env,
  underSystemd: "INVOCATION_ID" in env,
});

/** `complaint` is what bubblewrap wrote to stderr. */
export const diagnose = (complaint: string, env: NodeJS.ProcessEnv, host = thisHost(env)): Refusal =>
  cannotStart(complaint.trim() || "bubblewrap ended without saying why.", fixFor(complaint, host));

const ABOUT_NAMESPACES = /namespace|userns|[ug]id map|loopback|mount proc|pivot_root|slave|not permitted/i;

function fixFor(complaint: string, host: HostFacts): string {
  if (complaint.includes("Unknown option")) return OLD_BUBBLEWRAP_FIX;
  if (!ABOUT_NAMESPACES.test(complaint))
    return "Check `runtime` in holdout.yaml, and the host's free memory and disk; then run `holdout doctor`.";
  if (host.setting("user/max_user_namespaces") === "0")
    return "User namespaces are switched off. Run `sudo sysctl -w user.max_user_namespaces=15000`.";
  if (host.setting("kernel/unprivileged_userns_clone") === "0")
    return "User namespaces are switched off. Run `sudo sysctl -w kernel.unprivileged_userns_clone=1`.";

  const suspects = [
    host.setting("kernel/apparmor_restrict_unprivileged_userns") === "1" && APPARMOR_FIX,
    host.inContainer && CONTAINER_FIX,
    host.underSystemd && SYSTEMD_FIX,
  ];
  return suspects.filter(Boolean).join("\n") || "Allow unprivileged user namespaces on this host.";
}

const OLD_BUBBLEWRAP_FIX = `This bubblewrap is too old: Holdout needs 0.8 or later. Ubuntu 22.04 has no such package, so build it:
  sudo apt-get install -y git gcc meson pkg-config libcap-dev
  git clone --depth 1 --branch v0.11.0 https://github.com/containers/bubblewrap && cd bubblewrap
  meson setup _build && sudo meson install -C _build`;

const APPARMOR_FIX =
  "AppArmor keeps bubblewrap from using user namespaces, as on Ubuntu 24.04. Allow it with " +
  `\`sudo install -m 644 ${packagePath("scripts/apparmor/holdout-bwrap")} /etc/apparmor.d/ && ` +
  "sudo apparmor_parser -r /etc/apparmor.d/holdout-bwrap`.";

const CONTAINER_FIX =
  "A container must be allowed to make user namespaces and mount /proc. Start it with `--security-opt " +
  "seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`, or use a VM.";

const SYSTEMD_FIX =
  "In a systemd unit, allow AF_NETLINK and the @mount calls, and leave out RestrictNamespaces, " +
  "ProtectKernelTunables, ProtectKernelLogs, ProtectHostname and ProcSubset.";
