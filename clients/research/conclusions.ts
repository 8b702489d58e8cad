/** The steps after an experiment: ANALYZED, CRITIQUED and COMPLETED; and ABANDONED, from anywhere. */
import { isoTime } from "../../server/support/clock.js";
import { Refusal } from "../../server/support/refusal.js";
import { filesUnder } from "./files.js";
import { asDocument } from "./plans.js";
import { type Author, isAnalyst, problemsOf } from "./rules.js";
import { pickRun, type ResearchRun } from "./runs.js";
import { isFinished, STATUSES } from "./states.js";
import { withCurrentCheckout } from "./store.js";
import { advance, type ResearchContext, type Saved, type Transition, withValidRun } from "./transition.js";
import { refuseProblems } from "./validate.js";

export interface Interpretation extends Author {
  run?: string;
  content: string;
}

function interpret(
  { clock }: ResearchContext,
  { manifest }: ResearchRun,
  kind: "analysis" | "critique",
  { content, author, identity }: Interpretation,
): Transition {
  const provenance = {
    [`${kind}_author`]: author,
    [`${kind}_identity`]: identity,
    [`${kind}_at`]: isoTime(clock()),
  };
  return {
    status: kind === "analysis" ? "ANALYZED" : "CRITIQUED",
    documents: { [manifest.files[kind]]: asDocument(content) },
    manifest: { provenance },
  };
}

export const saveAnalysis = (context: ResearchContext, analysis: Interpretation): Promise<Saved> =>
  withValidRun(context, { action: "An analysis", from: ["RESULTS_READY"], run: analysis.run }, (run) =>
    advance(context, run, interpret(context, run, "analysis", analysis)),
  );

export const saveCritique = (context: ResearchContext, critique: Interpretation): Promise<Saved> =>
  withValidRun(context, { action: "A critique", from: ["ANALYZED"], run: critique.run }, (run) => {
    if (!isAnalyst(run.manifest, critique))
      return advance(context, run, interpret(context, run, "critique", critique));
    throw new Refusal(
      "forbidden",
      `The critic must differ from the analyst, and ${critique.identity ?? critique.author} wrote the analysis.`,
      `Have someone else call save_critique${critique.identity ? ", signed in as themselves" : ""}.`,
    );
  });

export const complete = (context: ResearchContext, { run: name }: { run?: string }): Promise<Saved> =>
  withValidRun(context, { action: "Completing", from: ["CRITIQUED"], run: name }, async (run) => {
    refuseProblems(run, await problemsOf({ ...run, manifest: { ...run.manifest, status: "COMPLETED" } }));
    return advance(context, run, { status: "COMPLETED" });
  });

export interface Abandonment {
  run?: string;
  reason: string;
  author: string;
}

/** Works even on a run that does not validate, since no other step does. Drafts and partial results are kept. */
export const abandon = (
  context: ResearchContext,
  { run: name, reason, author }: Abandonment,
): Promise<Saved> =>
  withCurrentCheckout(context.checkout, () => {
    const unfinished = STATUSES.filter((status) => !isFinished(status));
    const run = pickRun(context.checkout.dir, "Abandoning", unfinished, name);
    const { status, sha256: pins } = run.manifest;
    return advance(context, run, {
      status: "ABANDONED",
      manifest: { abandoned: { reason, by: author, at: isoTime(context.clock()), from_status: status } },
      alsoCommit: filesUnder(run.dir, ".").filter((path) => !pins[path]),
    });
  });
