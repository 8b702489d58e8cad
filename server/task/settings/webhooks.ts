import { z } from "zod";

export const WEBHOOK_EVENTS = ["published", "failed", "blocked", "waiting_for_owner", "disputed"] as const;
export type WebhookEvent = (typeof WEBHOOK_EVENTS)[number];

export const Webhook = z.strictObject({
  url: z.url({ protocol: /^https?$/ }).describe("Where events are posted."),
  secret_env: z.string().min(1).describe("The environment variable that holds the signing secret."),
  events: z
    .array(z.enum(WEBHOOK_EVENTS))
    .default([...WEBHOOK_EVENTS])
    .describe("Which events to send."),
});
export type Webhook = z.infer<typeof Webhook>;
