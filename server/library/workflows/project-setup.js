export const meta = {
  name: "project-setup",
  description: "Write the task with the owner, reuse or build a loop, and end in one sheet to confirm.",
  phases: [{ title: "Plan" }, { title: "Check" }, { title: "Confirm" }],
};

const conversation = [];
let plan = null;
let defects = [];

const ask = (question, lines) => agent({ question, document: lines.join("\n") }, { agentType: "owner-review" });

/** Takes the plan as far as it can go, and gives what the planner is to hear of that. */
async function advance() {
  if (plan.questions.length > 0) {
    const question = "Revise to answer these, or approve to leave them to the planner.";
    return { about: plan.questions, ...(await ask(question, plan.questions)) };
  }
  if (plan.new_loop) {
    return { about: plan.new_loop, outcome: await workflow("loop-authoring", { need: plan.new_loop }) };
  }

  phase("Check");
  const checked = await agent({}, { agentType: "setup-checker" });
  defects = checked.defects;
  if (defects.length > 0) return { about: "The plan had defects." };
  if (checked.test_faults.length > 0) {
    const about = "The tests cannot be read. Revise to say how, or correct the file and approve.";
    return { about, ...(await ask(about, checked.test_faults)) };
  }

  phase("Confirm");
  const answer = await agent({}, { agentType: "setup-writer" });
  return { about: "The sheet.", ...answer, confirmed: answer.decision === "approve" };
}

for (let count = 0; count < args.params.max_plans; count++) {
  phase("Plan");
  plan = await agent({ need: args.need, plan, defects, conversation }, { agentType: "setup-planner" });
  defects = [];
  const exchange = await advance();
  if (exchange.decision === "cancel") return { ok: false, reason: "The owner cancelled it." };
  if (exchange.confirmed) {
    return { ok: true, summary: plan.summary, next: "holdout init, or on a worker: holdout worker run" };
  }
  conversation.push(exchange);
}
return { ok: false, reason: "No plan was confirmed within max_plans.", defects };

// definition-sha256: e0b52946c645e0eae47eab6f31d01ebb0eba71e197a4365fc1c48d1cead70e17
