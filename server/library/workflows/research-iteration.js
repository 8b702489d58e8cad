export const meta = {
  name: "research-iteration",
  description: "One round of research on the task, from choosing a problem to recording the result.",
  phases: [
    { title: "Choose" },
    { title: "Ideate" },
    { title: "Rank" },
    { title: "Build" },
    { title: "Submit" },
    { title: "Record" },
  ],
};

const { params, requirements, assets } = args;
const call = (agentType, input, label) => agent(input, { agentType, label });
const remember = (action, input) => call("worker-memory", { action, ...input }, action);
const supervise = (action) => (params.supervised ? call("research-recorder", { action }, action) : {});

// Each informed ideator looks from another angle, so that they do not all have the same idea.
const ANGLES = [
  "the smallest change that removes the cause",
  "a different design for the part that fails",
  "what published work and mature tools do about this",
];

function ideate(problems, { pack, latest, ineffective, has_code }, lessons) {
  // An ideator that would know no more than another is left out.
  const isFresh = !has_code && !latest && !lessons;
  const informedCount = isFresh ? Math.min(params.informed_ideators, 1) : params.informed_ideators;
  const repeatsBlank = ineffective.length === 0 && params.blank_ideators > 0;
  const angles = isFresh ? ANGLES.slice(-1) : ANGLES;
  const several = (count, role, inputOf) =>
    Array.from({ length: count }, (_, at) => () => call(role, { problems, ...inputOf(at) }));
  const informed = (at) => ({ pack, latest, lessons, angle: angles[at % angles.length] });
  return parallel([
    ...several(informedCount, "informed-ideator", informed),
    ...several(repeatsBlank ? 0 : params.failures_only_ideators, "failures-only-ideator", () => ({
      ineffective,
    })),
    ...several(params.blank_ideators, "blank-ideator", () => ({})),
  ]);
}

// Gives what still keeps the build from being submitted, or null.
async function build(idea, latest) {
  let fault = null;
  for (let repair = 0; repair <= params.max_repairs; repair++) {
    const work = await call("implementer", { idea, latest, requirements, assets, fault });
    const kept = await call("build-keeper", { summary: work?.summary });
    if (!work?.ready) return work?.summary ?? "The implementer did not finish.";
    fault = kept.fault ?? (await call("submitter", { action: "check" }, "check")).fault;
    if (fault === null) break;
  }
  return fault;
}

phase("Choose");
const { lessons } = await supervise("open");
const opened = await call("round-opener", {});
const { pack, latest } = opened;
const choice = await call("problem-selector", { pack, latest, lessons });
const { problems } = await remember("choose", choice);

phase("Ideate");
const proposed = await ideate(problems, opened, lessons);
const ideas = proposed.filter(Boolean).map((idea, at) => ({ slot: at + 1, ...idea }));

phase("Rank");
const assessment = await call("idea-assessor", { pack, latest, lessons, problems, ideas });
const { idea } = await remember("rank", { ideas, assessment, ucb_c: params.ucb_c });
if (!idea) return { result: "no idea" };

phase("Build");
const { declined } = await supervise("plan");
let fault = declined ?? (await build(idea, latest));

let submission = null;
if (fault === null) {
  phase("Submit");
  ({ fault, submission } = await call("submitter", { action: "submit" }, "submit"));
}

phase("Record");
const { result } = await remember("result", { fault });
await supervise("record");
if (submission?.verdict) {
  const analysis = await call("result-analyst", { pack, idea, result, submission });
  if (analysis) await remember("analysis", analysis);
}
return { result };

// definition-sha256: a7356e39f7e9df384b31e41282ed51ce9ff81c67d0edf5a69b0455a3fa99097e
