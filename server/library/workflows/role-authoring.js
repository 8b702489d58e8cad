export const meta = {
  name: "role-authoring",
  description: "Draft a role, check it, and install what the owner approves.",
  phases: [{ title: "Draft" }, { title: "Check" }, { title: "Approve" }],
};

if (!args.need) throw new Error('Say what you need, with --arg need="...".');

const notes = [];
let draft = null;
let defects = [];
for (let count = 0; count < args.params.max_drafts; count++) {
  phase("Draft");
  draft = await agent({ need: args.need, draft, defects, notes }, { agentType: "role-drafter" });

  phase("Check");
  ({ defects } = await agent({}, { agentType: "draft-checker" }));
  if (defects.length > 0) continue;

  phase("Approve");
  const answer = await agent({}, { agentType: "draft-installer" });
  if (answer.decision === "cancel") return { ok: false, reason: "The owner cancelled it." };
  if (answer.decision === "approve") {
    return { ok: true, summary: draft.summary, installed: draft.files.map((file) => file.path) };
  }
  notes.push(answer.notes);
}
return { ok: false, reason: "No draft was approved within max_drafts.", defects };

// definition-sha256: f83811694c6d009094bb9a306fa3c04fd50c4415b689aeb2881d0ce925c05e48
