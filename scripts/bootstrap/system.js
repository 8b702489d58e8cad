/** Debian and Ubuntu packages. Each list maps a package to a file that shows it is there. */
import { existsSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { run, say, stop } from "./run.js";

export const SANDBOX = { bubblewrap: "bwrap", "util-linux": "prlimit" };

export const COMPILER = { "g++": "g++", make: "make", python3: "python3" };

export const TEST_TOOLS = {
  black: "black",
  buildah: "buildah",
  "busybox-static": "/usr/share/doc/busybox-static",
  chromium: "chromium",
  curl: "curl",
  "docker-registry": "docker-registry",
  gcc: "gcc",
  git: "git",
  iproute2: "ip",
  jq: "jq",
  "libc6-dev": "/usr/include/stdio.h",
  "musl-tools": "musl-gcc",
  mypy: "mypy",
  nginx: "nginx",
  openssl: "openssl",
  pyflakes3: "pyflakes3",
  python3: "/usr/bin/python3",
  "python3-freezegun": "/usr/lib/python3/dist-packages/freezegun",
  "python3-numpy": "/usr/lib/python3/dist-packages/numpy",
  "python3-pip": "/usr/lib/python3/dist-packages/pip",
  "python3-pytest": "/usr/lib/python3/dist-packages/pytest",
  "python3-setuptools": "/usr/lib/python3/dist-packages/setuptools",
  "python3-wheel": "/usr/lib/python3/dist-packages/wheel",
  "redis-server": "redis-server",
  skopeo: "skopeo",
  systemd: "systemd-analyze",
  umoci: "umoci",
  unzip: "unzip",
  zip: "zip",
};

const FOLDERS = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin"];
const has = (file) => FOLDERS.some((folder) => existsSync(resolve(folder, file)));

export const missingFrom = (packages) => Object.keys(packages).filter((name) => !has(packages[name]));

/** Without one of `wanted` the job goes on, and only the tests that use it fail. */
export function ensureSystemPackages(needed, wanted = {}) {
  if (process.platform !== "linux") {
    stop("The sandbox needs Linux.", "Use a Linux VM or WSL2. The client commands work anywhere.");
  }
  install(missingFrom({ ...needed, ...wanted }));

  const [lacking, wanting] = [missingFrom(needed), missingFrom(wanted)];
  if (lacking.length > 0) {
    stop(`Could not install ${lacking.join(", ")}.`, `As root: apt-get install ${lacking.join(" ")}`);
  }
  if (wanting.length > 0) say(`could not install ${wanting.join(", ")}; some tests will fail`);
}

function install(names) {
  const sudo = process.getuid() === 0 ? [] : ["sudo"];
  if (names.length === 0 || ![...sudo, "apt-get"].every(has)) return;
  say(`installing ${names.join(", ")} with ${[...sudo, "apt-get"].join(" ")}`);

  const apt = (...args) =>
    run([
      ...sudo,
      "env",
      "DEBIAN_FRONTEND=noninteractive",
      "apt-get",
      "-qq",
      "-o",
      "DPkg::Lock::Timeout=120",
      ...args,
    ]);
  const aptInstall = (...some) => apt("install", "-y", "--no-install-recommends", ...some);
  apt("update");
  // One name that this release lacks must not keep the others out.
  if (!aptInstall(...names) && names.length > 1) for (const name of names) aptInstall(name);
}
