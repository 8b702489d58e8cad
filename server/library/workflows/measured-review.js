export const meta = {
  name: "measured-review",
  description: "Install, measure and publish, with no model.",
  phases: [{ title: "Install" }, { title: "Measure" }, { title: "Publish" }],
};

phase("Install");
const { installed } = await agent({}, { agentType: "installer" });

if (installed) {
  phase("Measure");
  await agent({}, { agentType: "measurer" });
}

phase("Publish");
return await agent({}, { agentType: "publisher" });

// definition-sha256: dce6d12bf754913e12bce865dbcf0c5629bf2a2477a1bfe2a7a55ea2b87b4a17
