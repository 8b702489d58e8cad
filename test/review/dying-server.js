/**
 * Serves the project in `argv[2]`, and kills itself at the first point of a review that it has not died
 * at before: as each step begins, after a layer is added, and between a step's effects and their record.
 */
import { appendFileSync, readFileSync } from "node:fs";
import { serve } from "#server/serve.js";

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

const { app } = await serve({ dir, port: 0, env: process.env });
before(app.engine.journal, "saveStep", (_run, { role, status }) => {
  if (status === "running") dieOnce(`before ${role}`);
  if (status === "done" && ["measurer", "publisher"].includes(role)) dieOnce(`after ${role}`);
});
before(app.submissions, "finish", () => dieOnce("after the layer"));
app.queue.setPaused(false);

while (app.engine.journal.list({ limit: 1, status: "done" }).items.length === 0) {
  await new Promise((resolve) => setTimeout(resolve, 50));
}
process.exit(0);
