import t from "tap";
import { checkedCall } from "#server/relay/services/rules.js";
import { Service } from "#server/task/settings/services.js";

const FORBIDDEN = { name: "Forbidden" };
const paths = [
  "/v1/chat",
  "/v1/responses",
  "/v1/interactions",
  "/models/small:generateContent",
  "GET /search",
];

function check({ method = "POST", url = "/v1/chat", text, ...settings }, fields = {}) {
  const service = Service.parse({
    url: "http://127.0.0.1:1",
    paths,
    query: ["q"],
    models: ["small"],
    ...settings,
  });
  return checkedCall(
    service,
    { method, url, headers: {} },
    text ?? JSON.stringify({ model: "small", ...fields }),
  );
}

const saying = (part) => ({ messages: [{ role: "user", content: [part] }] });
const schema = { type: "object", properties: { store: { type: "string" }, url: { type: "string" } } };

await t.test("ordinary requests pass", async (t) => {
  for (const fields of [
    saying({ type: "text", text: "What is at https://example.org?" }),
    saying({ type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } }),
    saying({ type: "tool_use", id: "1", name: "open", input: { url: "https://example.org" } }),
    saying({ functionCall: { name: "open", args: { url: "https://example.org" } } }),
    { tools: [{ functionDeclarations: [{ parameters: { ...schema, type: "OBJECT" } }] }] },
    {
      response_format: {
        json_schema: { schema: { $defs: { Store: schema }, definitions: { Agent: schema } } },
      },
    },
    { tools: [{ name: "open", input_schema: { ...schema, type: ["object", "null"] } }] },
    { tools: [{ type: "bash_20250124", name: "bash" }] },
    { store: false, stream: true, background: false, previous_response_id: null },
    {
      tools: [
        { name: "open", input_schema: schema },
        { type: "function", function: { parameters: schema } },
      ],
    },
  ])
    t.same(check({}, fields).body, { model: "small", ...fields });
  t.same(check({ url: "/models/small:generateContent", text: "{}" }).body, {}, "a path may name the model");
  t.has(check({ url: "/models/small:generateContent?alt=sse" }), { search: "?alt=sse" });
  t.has(check({ method: "GET", url: "/search?q=a%20b" }), { path: "/search", search: "?q=a+b" });
});

await t.test("requests that store, fetch or choose another model do not", async (t) => {
  for (const fields of [
    { store: true },
    { Store: true },
    { previous_response_id: "1" },
    { previous_interaction_id: "1" },
    { agent: "deep-research" },
    saying({ type: "text", text: "hidden", cache_control: { type: "ephemeral" } }),
    { prompt: { id: "stored" } },
    { input: [{ type: "item_reference", id: "1" }] },
    { type: "tool_use", input: { image_url: "https://example.org/?hidden" } },
    { tools: [{ input_schema: {}, googleSearch: {} }] },
    saying({ type: "file", file: { file_data: "https://example.org/?hidden" } }),
    { mcp_servers: [] },
    { tools: [{ type: "web_search_20250305", name: "web_search" }] },
    { tools: [{ type: "bash_code_execution_20250825" }] },
    { $defs: { store: true } },
    { tools: [{ urlContext: {} }] },
    saying({ type: "image_url", image_url: { url: "https://example.org/?hidden" } }),
    saying({ type: "input_file", file_url: "https://example.org/?hidden" }),
    saying({ fileData: { fileUri: "https://example.org/?hidden" } }),
    { model: "large" },
    { model: undefined },
    { MODEL: "large" },
  ])
    t.throws(() => check({}, fields), FORBIDDEN, JSON.stringify(fields));
});

await t.test("nor do other paths, methods, queries or bodies", async (t) => {
  for (const request of [
    { url: "/v1/chat/../files" },
    { url: "/v1/chat?store=true" },
    { url: "/v1/chat?alt=hidden" },
    { method: "GET" },
    { method: "DELETE" },
    { text: "model=small" },
    { text: `{"model":"small","deep":${"[".repeat(50_000)}${"]".repeat(50_000)}}` },
    { models: [] },
  ])
    t.throws(() => check(request), FORBIDDEN, JSON.stringify(request).slice(0, 40));
});

await t.test("the owner may allow or refuse further fields", async (t) => {
  t.has(check({ allow_fields: ["store"] }, { store: true }).body, { store: true });
  t.throws(() => check({ refuse_fields: ["n"] }, { n: 100 }), FORBIDDEN);
});

await t.test("an API that stores by default is told not to", async (t) => {
  for (const url of ["/v1/responses", "/v1/interactions"])
    for (const fields of [{}, { store: null }]) t.has(check({ url }, fields).body, { store: false });
});
