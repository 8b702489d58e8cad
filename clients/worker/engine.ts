/** The worker's loop engine: its built-in roles, and where its Claude roles work. */
import type { EngineHooks, Journal, StepContext } from "../../server/loops/index.js";
import { createProjectEngine, type ProjectEngine } from "../../server/optimizer/engine.js";
import { Refusal } from "../../server/support/refusal.js";
import { openWiki, type Wiki, wikiDir } from "../../server/wiki/wiki.js";
import { MEMORY_ROLE } from "./experiments.js";
import { workerOptimizer } from "./optimizer.js";
import { buildKeeper } from "./roles/build-keeper.js";
import { workerMemory } from "./roles/memory.js";
import { roundOpener } from "./roles/opener.js";
import { researchRecorder } from "./roles/research-recorder.js";
import { submitter } from "./roles/submitter.js";
import { WorkerSheet } from "./sheet.js";
import { createTrees, type Trees } from "./trees.js";
import { connect, type ValidatorClient } from "./validator.js";
import { openWorker, requireConfinement, type WorkerProject } from "./worker.js";
import { ROUND_ROLES, workplaces } from "./workplace.js";

export interface WorkerEngine extends ProjectEngine {
  trees: Trees;
  validator: ValidatorClient;
}

export const openWorkerEngine = async (dir: string, env: NodeJS.ProcessEnv): Promise<WorkerEngine> =>
  createWorkerEngine(await openWorker(dir, env));

export function createWorkerEngine(worker: WorkerProject): WorkerEngine {
  const { dir, env, sheet } = worker;
  const trees = createTrees(worker);
  const validator = connect(worker);
  const wikiOf = wikis(worker, () => engine.journal);
  const workplaceFor = workplaces(worker, trees, wikiOf);
  let confined: Promise<void> | undefined;

  const hooks: EngineHooks = {
    name: "worker",
    builtIns: {
      "round-opener": roundOpener(worker.checkout, wikiOf),
      [MEMORY_ROLE]: workerMemory(worker, wikiOf),
      "build-keeper": buildKeeper(trees, worker.secrets),
      submitter: submitter(validator, trees),
      "research-recorder": researchRecorder(worker),
    },
    prepare: (call) => (confined ??= requireConfinement(worker)).then(() => workplaceFor(call)),
    // A role that runs out of turns, money or time gives nothing, and the round still keeps what it has.
    tolerates: ({ role = "", derailed, kind }) =>
      ROUND_ROLES.includes(role) && (derailed || kind === "deadline"),
    // Any other refusal (the validator is away, the token was rotated, git is in the way) can be put right.
    postpones: (error) =>
      error instanceof Refusal && error.code !== "bad_input" && error.code !== "forbidden",
  };
  const hasResult = (): boolean =>
    worker.wiki
      .graph()
      .nodes("exp")
      .some(({ metrics }) => metrics);
  const engine: ProjectEngine = createProjectEngine({
    dir,
    hooks,
    authoring: { sheet: WorkerSheet, hasResult },
    optimizer: workerOptimizer(worker),
    env,
    claude: sheet.claude,
  });

  async function close(): Promise<void> {
    await trees.sweep((id) => {
      const run = engine.journal.find(id);
      return run?.status === "done" || (run?.status === "failed" && run.origin === "branch");
    });
    await engine.close();
  }

  return { ...engine, trees, validator, close };
}

/** A live run has the wiki. A branch has its own copy of it, as it was at the step where the branch left. */
function wikis({ wiki, stateDir }: WorkerProject, journal: () => Journal): (context: StepContext) => Wiki {
  const copies = new Map<string, Wiki>();
  return ({ run: { id, parent }, mode }) => {
    if (mode === "live" || !parent) return wiki;
    if (!copies.has(id)) {
      const before = journal()
        .steps(parent.id)
        .find(({ key }) => key === parent.step)?.started_at;
      copies.set(id, openWiki(wikiDir(stateDir), { scratch: true, before }));
    }
    return copies.get(id) as Wiki;
  };
}
