/**
 * A helper process: it starts sandboxes, keeps their time and ends them. It has no other work, so a busy
 * server cannot delay a deadline, and it outlives a killed server just long enough to clean up.
 */
import { closeSync } from "node:fs";
import { type FromHelper, type HelperSettings, isLast, type JobSpec, type ToHelper } from "../protocol.js";
import { SandboxJob } from "./job.js";
import { Launcher } from "./launcher.js";
import { list, read } from "./tree.js";

const O_CLOEXEC = 0o2000000;

closeInheritedFiles();
const settings = JSON.parse(process.argv[2] ?? "") as HelperSettings;
if (settings.user) {
  process.setgroups?.(settings.user.groups);
  process.setgid?.(settings.user.id);
  process.setuid?.(settings.user.id);
}
process.umask(0o022);

const idle: Launcher[] = [];
const jobs = new Map<number, Promise<SandboxJob>>();

process.on("message", (message: ToHelper) => {
  if (message.type === "close") process.disconnect();
  else if (message.type === "start") jobs.set(message.job, start(message.job, message.spec));
  else void jobs.get(message.job)?.then((job) => job.obey(message));
});

async function start(job: number, spec: JobSpec): Promise<SandboxJob> {
  const launcher = idle.pop() ?? (await Launcher.start(settings));
  return new SandboxJob(launcher, spec, (report) => {
    if (isLast(report)) {
      jobs.delete(job);
      idle.push(launcher);
    }
    process.send?.({ job, ...report } satisfies FromHelper, undefined, undefined, leaveWhenDone);
  });
}

// The server has closed us, or has died.
process.on("disconnect", () => {
  for (const job of jobs.values()) void job.then((started) => started.obey({ type: "stop" }));
  leaveWhenDone();
});

function leaveWhenDone(): void {
  if (!process.connected && jobs.size === 0) process.exit();
}

/** Whatever started the server may have left it an open file, which would pass on into every sandbox. */
function closeInheritedFiles(): void {
  for (const fd of list("/proc/self/fd").map(Number)) {
    const flags = /flags:\s+(\d+)/.exec(read(`/proc/self/fdinfo/${fd}`))?.[1];
    if (fd > 2 && flags && !(Number.parseInt(flags, 8) & O_CLOEXEC)) closeSync(fd);
  }
}
