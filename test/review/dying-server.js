/**
 * Reviews for the project in `argv[2]`, and kills itself at the first point of a review that it has not died
 * at before: as each step begins, after a layer is added, and between a step's effects and their record.
 */
import { appendFileSync, readFileSync } from "node:fs";
import { openValidator } from "#server/app.js";
import { createJobs } from "#server/support/jobs.js";
import { taskNameOf } from "#server/task/collection.js";

const [dir, deathsFile] = process.argv.slice(2);

function dieOnce(point) {
  if (readFileSync(deathsFile, "utf8").split("\n").includes(point)) return;
  appendFileSync(deathsFile, `${point}\n`);
  process.kill(process.pid, "SIGKILL");
}

function before(object, method, look) {
  const original = object[method];
  object[method] = (...args) => {
    look(...args);
    return original(...args);
  };
}

// A review resumes as soon as its task is ready, so the deaths are set while the task is only open.
const { tasks, log } = openValidator({ dir, env: process.env });
const hostJobs = tasks.beginServing();
const { value: task } = await tasks.acquire(taskNameOf(dir), "open");
before(task.engine.journal, "saveStep", (_run, { role, status }) => {
  if (status === "running") dieOnce(`before ${role}`);
  if (status === "done" && ["measurer", "publisher"].includes(role)) dieOnce(`after ${role}`);
});
before(task.submissions, "finish", () => dieOnce("after the layer"));
await tasks.acquire(taskNameOf(dir), "ready");
createJobs(log).start(...hostJobs);
task.queue.setPaused(false);

while (task.engine.journal.list({ limit: 1, status: "done" }).items.length === 0) {
  await new Promise((resolve) => setTimeout(resolve, 50));
}
process.exit(0);
