/** The relay's own questions to a service, which tell an outage from a request that was made to fail. */
import type { Service } from "../../task/settings/services.js";
import { modelIn, type ServiceCall, withoutStoring } from "./rules.js";

/** The least that could be asked of `model`, at each path that might serve it. */
export function healthCalls(
  { models, paths, health_path }: Service,
  model: string | undefined,
): ServiceCall[] {
  const calls = paths
    .filter((path) => path.startsWith("/"))
    .flatMap((path): ServiceCall[] => {
      if (!model || (modelIn(path, models) ?? model) !== model) return [];
      const body = withoutStoring(path, smallQuestion(path, model));
      return [{ method: "POST", path, search: "", body, headers: { "anthropic-version": "2023-06-01" } }];
    });
  return calls.length > 0 ? calls : [{ method: "GET", path: health_path, search: "", headers: {} }];
}

/** Each API gets its own shape. It would refuse a wrong one with 400 even in an outage, and so look healthy. */
function smallQuestion(path: string, model: string): Record<string, unknown> {
  const text = "Say OK.";
  const messages = [{ role: "user", content: text }];
  if (/generateContent$/i.test(path)) return { contents: [{ parts: [{ text }] }] };
  if (/(responses|interactions|embeddings)$/.test(path)) return { model, input: text };
  return path.endsWith("/chat/completions") ? { model, messages } : { model, messages, max_tokens: 16 };
}
