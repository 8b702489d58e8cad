export const meta = {
  name: "improve",
  description: "Keep or discard attempts at a goal, by checks and a metric.",
  phases: [{ title: "Baseline" }, { title: "Attempts" }],
};

// The built-in roles read what they need from the journal, so the script passes them nothing.
const { metric, max_attempts } = args.settings;
const most = Math.min(max_attempts || Infinity, 1500);

async function tryOnce(attempt) {
  await agent({}, { agentType: "improver", label: `Attempt ${attempt}` });
  if ((await agent({}, { agentType: "improve-scope" })).fault !== null) return;
  if ((await agent({}, { agentType: "improve-checker" })).fault !== null) return;
  if (!metric) await agent({}, { agentType: "improve-judge" });
}

phase("Baseline");
const baseline = await agent({}, { agentType: "improve-baseline", label: "Baseline" });
if (baseline.fault !== null) return { stopped_by: "baseline_failed" };

phase("Attempts");
for (let attempt = 1; ; attempt++) {
  const { stop } = await agent({}, { agentType: "improve-opener" });
  if (stop !== null || attempt > most) return { stopped_by: stop ?? "max_attempts" };
  await tryOnce(attempt);
  await agent({}, { agentType: "improve-decider" });
}

// definition-sha256: 78f6c7ab297fb2a61c31c64e44c55aef0dcd3162e1a995a8ad58397e9b8db113
