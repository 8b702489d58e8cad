import t from "tap";
import { z } from "zod";
import { toolbox } from "#server/protocol/operation.js";
import { gate, loopFiles, roleFile, startEngine } from "../support/loops.js";
import { startModel } from "../support/model.js";
import { startStandIn } from "../support/stand-in.js";

await t.test("runs, roles and tool calls reach a collector, with nothing that they saw", async (t) => {
  const { requests: received, url } = await startStandIn(t);

  const look = {
    name: "look",
    summary: "Look.",
    input: z.object({}),
    output: z.object({ saw: z.string() }),
    run: () => ({ saw: "MARKER" }),
  };
  const model = await startModel(t, {
    poet: [{ tool: "look", input: { at: "MARKER" } }, { tool: "MARKER" }, { output: { text: "MARKER" } }],
  });
  const body = `phase("MARKER"); await agent("MARKER", { agentType: "poet", label: "MARKER" });
    await parallel(["fail", "MARKER"].map((agentType) => () => agent({}, { agentType })));`;
  const { engine } = startEngine(t, {
    files: { ...loopFiles("main", body), ...roleFile("poet", { text: { type: "string" } }) },
    roles: { fail: () => Promise.reject(new Error("MARKER")) },
    side: { prepare: () => ({ toolbox: toolbox([look], {}) }) },
    claude: model.claude,
    env: { ...model.env, OTEL_EXPORTER_OTLP_ENDPOINT: `${url}/` },
  });
  await engine.run({ loop: "main", args: { secret: "MARKER" }, task: "MARKER" });
  await engine.close();

  t.equal(received[0].url, "/v1/traces");
  t.notMatch(JSON.stringify(received), "MARKER");
  const spans = received.flatMap(({ body }) => JSON.parse(body).resourceSpans[0].scopeSpans[0].spans);
  const parentOf = (span) => spans.find(({ spanId }) => spanId === span.parentSpanId)?.name;
  t.same(
    spans.map((span) => [span.name, parentOf(span), span.status.code]),
    [
      ["run main", undefined, 2],
      ["invoke_agent poet", "run main", 0],
      ["execute_tool mcp__holdout__look", "invoke_agent poet", 0],
      ["execute_tool unknown", "invoke_agent poet", 2],
      ["invoke_agent fail", "run main", 2],
    ],
  );
  t.same(spans[1].attributes.find(({ key }) => key === "gen_ai.usage.input_tokens").value, {
    intValue: 3000,
  });
});

await t.test("a collector's address that is no address costs only the spans", async (t) => {
  const warned = gate();
  const { engine } = startEngine(t, {
    files: loopFiles("main", ""),
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: "no address" },
    log: { warn: (_error, message) => warned.open(message) },
  });
  t.equal(await warned.opened, "spans were not sent");
  t.has(await engine.run({ loop: "main" }), { status: "done" });
});
