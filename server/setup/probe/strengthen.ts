/**
 * Adds tests that catch a mutant. The mutant stands where a review has a submission, so the same code
 * stages, confirms, admits and adds the tests. It comes from the run's arguments, which no script can change.
 */
import { z } from "zod";
import { type BuiltIn, type Engine, type EngineHooks, type StepContext } from "../../loops/index.js";
import { measureLacking } from "../../measure/lacking.js";
import { toolbox } from "../../protocol/operation.js";
import { testConfirmer, testExtender } from "../../review/briefs.js";
import { admit } from "../../review/derived/admit.js";
import { roomForTests, stage } from "../../review/derived/stage.js";
import { commitLayer } from "../../review/derived/staged.js";
import { byConfirmer, byExtender } from "../../review/disputes/raised.js";
import { factsOf, type OutputOf, outOfTurn } from "../../review/facts.js";
import type { ReviewParts } from "../../review/parts.js";
import type { Extension } from "../../review/review.js";
import { installed } from "../../review/steps/measure.js";
import { openWorkbench } from "../../review/workbench.js";
import { MINUTE_MS } from "../../support/clock.js";
import { digestOf } from "../../support/digest.js";
import { Refusal } from "../../support/refusal.js";
import type { Project } from "../../task/project.js";
import { Mutation } from "./findings.js";

const LOOP = "strengthen-benchmark";
/** How much of the reference the extender is shown on each side of the change. */
const CONTEXT_LINES = 60;

export const Strengthening = z.object({
  run: z.string(),
  added: z.int().describe("How many tests it added."),
});

/** A run is named after its mutant, so that no mutant is paid for twice. */
export async function strengthen(
  { project, engine }: { project: Project; engine: Engine },
  mutant: Mutation,
): Promise<z.infer<typeof Strengthening>> {
  const id = `strengthen-${digestOf(mutant).slice(0, 12)}`;
  const { failure, output } = await engine.run({
    id,
    loop: LOOP,
    args: { mutant },
    task: (await project.readTask()).text,
    timeoutMs: project.sheet.review.timeout_minutes * MINUTE_MS,
    retry: engine.journal.find(id)?.status === "failed",
  });
  if (!failure) return Strengthening.parse({ ...(output as object), run: id });
  throw new Refusal(
    "invalid",
    `The run ${id} failed: ${failure.message}`,
    "`holdout doctor` checks Claude Code. The next `holdout probe --strengthen` takes the run up again.",
  );
}

interface MutantStep extends Extension {
  mutant: Mutation & { source: string };
  release: () => Promise<void>;
}

async function openStep(parts: ReviewParts, context: StepContext): Promise<MutantStep> {
  const { openVariants } = await import("./variants.js");
  const mutation = Mutation.parse(context.run.args.mutant);
  const scratch = await parts.sandbox.scratch();
  try {
    const variants = await openVariants(parts, scratch.path, (path) => path === mutation.file);
    if (!variants.mutations.some((known) => digestOf(known) === digestOf(mutation)))
      throw outOfTurn("That is not a mutant of the reference.");
    const lines = (variants.sources.get(mutation.file) ?? "").split("\n");
    const source = lines.slice(Math.max(0, mutation.line - CONTEXT_LINES), mutation.line + CONTEXT_LINES);
    const workbench = openWorkbench(parts, await variants.mutant(mutation));
    return {
      ...parts,
      ...context,
      workbench,
      facts: factsOf((role) => context.steps(role)),
      mutant: { ...mutation, source: source.join("\n") },
      release: () => workbench.clear().finally(() => scratch.remove()),
    };
  } catch (error) {
    await scratch.remove();
    throw error;
  }
}

async function install({ workbench, signal }: MutantStep): Promise<OutputOf<"installer">> {
  const { adapter } = workbench.deliverable;
  const { ok } = await workbench.install(adapter, signal);
  return { installed: ok, needs_adapter: false, adapter, report: "" };
}

async function measure(step: MutantStep): Promise<OutputOf<"measurer">> {
  const [key, snapshot] = [step.run.id, await step.benchmark.snapshot()];
  const request = { key, installed: await installed(step), tests: snapshot.tests(), signal: step.signal };
  return { ...(await measureLacking(step, request)), key };
}

const isCaught = ({ facts }: MutantStep): boolean =>
  facts.all("test-admitter").some(({ admitted }) => admitted.some(({ outcome }) => outcome !== "passed"));

async function publish(step: MutantStep): Promise<{ published: boolean; added: number }> {
  const { benchmark, results, run } = step;
  benchmark.disputes.raise(run.id, [...byConfirmer(step), ...(await byExtender(step))]);
  if (isCaught(step)) await commitLayer(step);
  results.remove(run.id);
  const layer = (await benchmark.snapshot()).layers.find(({ key }) => key === run.id);
  return { published: layer !== undefined, added: layer?.tests ?? 0 };
}

const STEPS: Record<string, (step: MutantStep) => unknown> = {
  installer: install,
  measurer: measure,
  "test-stager": stage,
  "test-admitter": admit,
  publisher: publish,
};

/** No model is asked if the task takes no new tests, or if those added for another mutant catch this one. */
function whyNotAsk(step: MutantStep): string | undefined {
  if (roomForTests(step) <= 0) return "There is no room for new tests.";
  const fails = step.results.outcomes(step.run.id).some((outcome) => outcome !== "passed");
  return fails ? "A test already catches the mutant." : undefined;
}

/** In a run of this loop, the review's roles work on the mutant. Any other run is left to `hooks`. */
export function withStrengthening(hooks: EngineHooks, parts: ReviewParts): EngineHooks {
  const inThisLoop =
    (perform: (step: MutantStep) => unknown, otherwise?: BuiltIn["run"]): BuiltIn["run"] =>
    async (input, context) => {
      if (context.run.loop !== LOOP) return otherwise?.(input, context);
      const step = await openStep(parts, context);
      try {
        return await perform(step);
      } finally {
        await step.release();
      }
    };
  const rehearse = (step: MutantStep) => ({ published: isCaught(step), added: 0 });
  const roles = Object.entries(STEPS).map(([name, perform]) => {
    const role = hooks.builtIns[name] as BuiltIn;
    const run = inThisLoop(perform, role.run.bind(role));
    return [
      name,
      { ...role, run, rehearse: role.rehearse && inThisLoop(rehearse, role.rehearse.bind(role)) },
    ];
  });

  return {
    ...hooks,
    builtIns: { ...hooks.builtIns, ...Object.fromEntries(roles) },
    async prepare(call) {
      const brief = { "test-extender": testExtender, "test-confirmer": testConfirmer }[call.role];
      if (call.run.loop !== LOOP || !brief) return (await hooks.prepare?.(call)) ?? {};
      const step = await openStep(parts, call);
      try {
        const input = await brief.input(step, call.input);
        const workplace = { input, toolbox: toolbox(brief.tools, step), release: step.release };
        // The confirmer answers blind, so it is not shown the reference's source.
        if (brief === testConfirmer) return workplace;
        const method = whyNotAsk(step);
        const answered = method ? { output: { findings: [], method, tests: [] } } : undefined;
        return { ...workplace, input: { ...input, mutant: step.mutant }, answered };
      } catch (error) {
        await step.release();
        throw error;
      }
    },
  };
}
