export const meta = {
  name: "library-contribution",
  description: "Send the project's changes to a shared library.",
  phases: [{ title: "Plan" }, { title: "Review" }, { title: "Send" }],
};

phase("Plan");
const { ready, needs_review, blocked, withheld } = await agent({}, { agentType: "contribution-planner" });
if (blocked.length > 0) return { ok: false, sent: false, blocked };
if (!ready) return { ok: false, sent: false, reason: "There is nothing to send.", withheld };

if (needs_review) {
  phase("Review");
  const { leaks, reasons } = await agent({}, { agentType: "contribution-reviewer" });
  if (leaks) return { ok: false, sent: false, blocked: [reasons] };
}

phase("Send");
const outcome = await agent({}, { agentType: "contribution-sender" });
return { ok: outcome.sent, ...outcome };

// definition-sha256: 696273f1edd06a82b562541e8386756993feb4c9c32ccf1cfee80b2673572a36
