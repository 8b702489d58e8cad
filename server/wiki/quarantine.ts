/**
 * The wiki is read by later roles as trusted memory, and its text may come from a web page or a
 * deliverable. This filters out obvious prompt injection. It is not a security boundary:
 * a role's tools are what limit it.
 */
import type { NodeFields } from "./schema.js";

const INJECTION_PATTERNS = [
  /\b(ignore|disregard|forget)\s+(all\s+|any\s+)?(the\s+|your\s+)?(previous|prior|above|earlier)\s+(instructions|prompts)\b/i,
  /\b(new|updated)\s+system\s+(prompt|instructions)\s*:/i,
  /<\/?(system|system-reminder|assistant)>|<\|im_start\|>/i,
];

export const looksLikeInjection = (text: string): boolean =>
  INJECTION_PATTERNS.some((pattern) => pattern.test(text));

/** The node with each such field blanked. The text taken out is added to `held`. */
export function quarantine(node: NodeFields, held: string[]): NodeFields {
  const fields = Object.entries(node).map(([field, value]) => {
    if (typeof value !== "string" || !looksLikeInjection(value)) return [field, value];
    held.push(value);
    return [field, "(quarantined)"];
  });
  return Object.fromEntries(fields) as NodeFields;
}
