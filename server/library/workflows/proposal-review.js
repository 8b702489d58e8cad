export const meta = {
  name: "proposal-review",
  description: "Install a proposed edit of a role if the owner approves.",
  phases: [{ title: "Decide" }],
};

phase("Decide");
return agent({ proposal: args.proposal }, { agentType: "proposal-approver" });
