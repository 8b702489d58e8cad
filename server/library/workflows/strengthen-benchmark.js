export const meta = {
  name: "strengthen-benchmark",
  description: "Add confirmed tests that catch a mutant of the reference.",
  phases: [{ title: "Measure" }, { title: "Extend" }, { title: "Publish" }],
};

phase("Measure");
const { installed } = await agent({}, { agentType: "installer" });

if (installed) {
  await agent({}, { agentType: "measurer" });

  phase("Extend");
  const { tests } = await agent({}, { agentType: "test-extender" });
  if (tests.length > 0) {
    const { batches } = await agent({}, { agentType: "test-stager" });
    for (const ids of batches) await agent({ ids }, { agentType: "test-confirmer" });
    await agent({}, { agentType: "test-admitter" });
  }
}

phase("Publish");
return await agent({}, { agentType: "publisher" });

// definition-sha256: 38c5dc14dbd013b5a508ad362a7dca7c31c570624a4dfcac88724a4ea098b94c
