import { cpSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stringify } from "yaml";
import { progress } from "../../../clients/cli/output.js";
import { send } from "../../../clients/sdk/http.js";
import { createClient } from "../../../clients/sdk/index.js";
import { HOLDOUT, type Lab } from "../lab.js";
import { loadPage, slowestPage, TASK_PAGES } from "../pages.js";
import { type Row, type Trial, timed, timesItsTime, underMs } from "../row.js";
import {
  CAPITALS,
  init,
  memoryMb,
  type Project,
  projectFolder,
  startValidator,
  zipOf,
} from "../validator.js";

const TASKS = 500;
const CALLS = 1000;
/** The calls go round this many tasks, as from agents that each work on their own. */
const TASKS_IN_USE = 20;
const SERVER = { calls_per_minute: 1_000_000 };

/** Copies of one project, which join the collection. That is quicker than freezing each. */
async function collectionOf(lab: Lab, count: number, copied?: Project): Promise<Project> {
  const project = copied ?? (await init(lab, projectFolder(lab, 20)));
  const dir = lab.folder({ "holdout.yaml": stringify({ tasks: ["tasks/*"], server: SERVER }) });
  for (let at = 0; at < count; at++) cpSync(project.dir, join(dir, "tasks", `t${at}`), { recursive: true });
  return init(lab, dir);
}

const start = (lab: Lab, { dir }: Project) =>
  lab.start([...HOLDOUT, "serve", dir, "--port", "0"], /is serving .* at (\S+)\n/);

async function queries(lab: Lab, count: number): Promise<{ trial: Trial; pid: number }> {
  const collection = await collectionOf(lab, count);
  const { found: url, pid } = await start(lab, collection);
  const client = createClient({ url, token: collection.worker_token });
  const clients = Array.from({ length: Math.min(count, TASKS_IN_USE) }, (_, at) => client.forTask(`t${at}`));
  async function calls(): Promise<void> {
    for (let call = 0; call < CALLS; call++) await clients[call % clients.length]?.query();
  }
  return { trial: () => timed(calls), pid };
}

export const collectionRows: Row[] = [
  {
    name: "collection-start",
    work: "serve with 500 tasks, until the first call about one is answered",
    target: underMs(2000),
    mostMb: 250,
    async prepare(lab) {
      const collection = await collectionOf(lab, TASKS);
      let idleMb = 0;
      async function ours(): Promise<number> {
        const began = performance.now();
        const { found: url, pid, stop } = await start(lab, collection);
        const client = createClient({ url, token: collection.worker_token, task: `t${TASKS - 1}` });
        await client.query();
        const readyMs = performance.now() - began;
        await client.tasks({ limit: TASKS });
        idleMb = Math.max(idleMb, memoryMb(pid));
        await stop();
        return readyMs;
      }
      return { ours, peakMb: () => idleMb };
    },
  },
  {
    name: "collection-standings",
    work: "the standings across 500 tasks",
    target: underMs(2000),
    async prepare(lab) {
      const collection = await collectionOf(lab, TASKS);
      const { found: url } = await start(lab, collection);
      const headers = { authorization: `Bearer ${collection.owner_token}` };
      return {
        ours: () => timed(() => send({ method: "GET", url: new URL(`${url}/v1/admin/standings`), headers })),
      };
    },
  },
  {
    name: "dashboard-tasks",
    work: "the slowest dashboard page, with 500 tasks that have results",
    target: underMs(200),
    async prepare(lab) {
      const reviewed = await startValidator(lab, 20);
      const zip = await zipOf(lab, CAPITALS.shell);
      for (let made = 0; made < 2; made++) await reviewed.review(zip);
      await reviewed.stop();
      const collection = await collectionOf(lab, TASKS, reviewed);
      const server = { ...collection, url: (await start(lab, collection)).found };
      await slowestPage(server, ["/ui"]);
      async function fill(): Promise<void> {
        while (!(await loadPage(server, "/ui")).includes(`${TASKS}/${TASKS}`)) await sleep(100);
      }
      progress(`the grid was full after another ${Math.round(await timed(fill))} ms`);

      let visited = 0;
      function ours(): Promise<number> {
        // Each round visits a task that has not been opened.
        const task = `/tasks/t${visited++}`;
        const grid = ["/ui", "/ui?sort=@worker", "/ui?search=t49"];
        return slowestPage(server, [...grid, ...TASK_PAGES.map((page) => task + page)]);
      }
      return { ours };
    },
  },
  {
    name: "collection-call",
    work: "1,000 calls of query, going round 20 of 500 tasks",
    baseline: "the same calls with one task",
    target: timesItsTime(1.5),
    mostMb: 250,
    async prepare(lab) {
      const [many, one] = [await queries(lab, TASKS), await queries(lab, 1)];
      return { ours: many.trial, baseline: one.trial, peakMb: () => memoryMb(many.pid) };
    },
  },
];
