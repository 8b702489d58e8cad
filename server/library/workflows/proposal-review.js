export const meta = {
  name: "proposal-review",
  description: "Install a proposed edit of a role if the owner approves.",
  phases: [{ title: "Decide" }],
};

phase("Decide");
return agent({ proposal: args.proposal }, { agentType: "proposal-approver" });

// definition-sha256: 0363e2cdf1e697fd137741f5d01cd35eb673b001879da95f20aaf3f5512fb838
