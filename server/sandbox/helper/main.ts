/**
 * A helper process: it starts sandboxes, keeps their time and ends them. Starting a program costs in
 * proportion to the starter's memory and blocks its event loop, so this one stays small and loads no library.
 */
import { closeSync } from "node:fs";
import type { FromHelper, HelperSettings, Report, ToHelper } from "../protocol.js";
import { Job } from "./job.js";
import { pipeMaker } from "./pipes.js";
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

const makePipes = pipeMaker();
const jobs = new Map<number, Promise<Job>>();

function report(job: number, what: Report): void {
  if (what.type === "ended" || what.type === "fault") jobs.delete(job);
  process.send?.({ job, ...what } satisfies FromHelper, undefined, undefined, leaveWhenDone);
}

process.on("message", (message: ToHelper) => {
  if (message.type === "close") return process.disconnect();
  const { job } = message;
  if (message.type === "start") {
    const started = makePipes().then(
      (pipes) => new Job(settings, message.spec, pipes, (what) => report(job, what)),
    );
    jobs.set(job, started);
  } else {
    void jobs.get(job)?.then((started) => started.obey(message));
  }
});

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
