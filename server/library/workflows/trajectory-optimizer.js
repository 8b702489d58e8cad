export const meta = {
  name: "trajectory-optimizer",
  description: "Propose one small edit of a role, and try it against the incumbent.",
  phases: [{ title: "Find" }, { title: "Propose" }, { title: "Try" }, { title: "Adopt" }],
};

phase("Find");
const { problems } = await agent({ case: args.case }, { agentType: "problem-finder" });
if (problems.length === 0) return { result: "no problem" };

phase("Propose");
const { edit } = await agent({}, { agentType: "trajectory-optimizer" });
if (!edit) return { result: "no edit" };

phase("Try");
const { result, why } = await agent({}, { agentType: "proposal-tester" });
if (result === "refused" || result === "lost") return { result, role: edit.role, why };

phase("Adopt");
const { review } = await agent({}, { agentType: "proposal-adopter" });
return review ? { result, role: edit.role, review } : { result: "adopted", role: edit.role };

// definition-sha256: e93d4481fbdf130d52704fd06cb6e023901c4e66ea4ec189e452351a3a432698
