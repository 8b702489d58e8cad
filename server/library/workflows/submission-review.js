export const meta = {
  name: "submission-review",
  description: "Inspect, measure, extend the benchmark, and publish feedback that has passed the leak gate.",
  phases: [
    { title: "Inspect" },
    { title: "Install" },
    { title: "Measure" },
    { title: "Extend" },
    { title: "Verdict" },
    { title: "Publish" },
    { title: "Record" },
  ],
};

const { params } = args;

async function adapt(install) {
  for (let repairs = 0; install.needs_adapter && repairs <= params.max_adapter_repairs; repairs++) {
    const { adapter } = await agent({}, { agentType: "adapter-writer" });
    if (!adapter) break;
    install = await agent({}, { agentType: "installer" });
  }
  return install;
}

async function extend() {
  for (let round = 1; round <= params.max_extension_rounds; round++) {
    const { findings, tests } = await agent({}, { agentType: "test-extender", label: `round ${round}` });
    if (tests.length > 0 && params.max_new_tests > 0) {
      const { batches } = await agent({}, { agentType: "test-stager" });
      for (const ids of batches) await agent({ ids }, { agentType: "test-confirmer" });
      await agent({}, { agentType: "test-admitter" });
    }
    if (findings.length === 0) break;
  }
  if (params.approve_model_labelled) await agent({}, { agentType: "layer-approver" });
}

async function write() {
  for (let rewrites = 0; rewrites <= params.max_rewrites; rewrites++) {
    await agent({}, { agentType: "verdict-writer", label: `draft ${rewrites + 1}` });
    const { clean, sha256 } = await agent({}, { agentType: "leak-scanner" });
    if (!clean) continue;
    const { leaks, lines } = await agent({ sha256 }, { agentType: "leak-reviewer" });
    if (!leaks && lines.length === 0) return;
  }
  log("Every draft leaked, so only the verdict and counts go out.");
}

phase("Inspect");
await agent({}, { agentType: "inspector" });

phase("Install");
const documented = await agent({}, { agentType: "installer" });

if (documented.installed || documented.needs_adapter) {
  const { installed } = await adapt(documented);
  if (installed) {
    phase("Measure");
    const { usable } = await agent({}, { agentType: "measurer" });
    if (usable) {
      phase("Extend");
      await extend();
    }
  }
  phase("Verdict");
  await write();
}

phase("Publish");
const result = await agent({}, { agentType: "publisher" });

if (result.published) {
  phase("Record");
  await agent({}, { agentType: "validator-memory" });
}
return result;

// definition-sha256: 64c4e6821c4d5cf32adf0d2c2e11469518670c359fbe76e1567d5d3c4f261157
