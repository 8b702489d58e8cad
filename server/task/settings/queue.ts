import { z } from "zod";

export const QUEUE_FIELDS = {
  url: z
    .url({
      protocol: /^rediss?$/,
      error: "must be an address such as redis://host:6379, or rediss:// for TLS.",
    })
    .nullable()
    .default(null)
    .describe(
      "Valkey or Redis, to measure on `holdout runner` machines. The password may be in HOLDOUT_QUEUE_PASSWORD.",
    ),
  name: z
    .string()
    .regex(/^[\w.-]+$/, "may hold letters, digits, dots, dashes and underscores.")
    .default("batches")
    .describe("Tells apart projects that share one Valkey or Redis."),
};

/** Public runners have a queue of their own. No project can choose this name, since it holds a plus sign. */
export const publicQueueName = (name: string): string => `${name}+public`;

export const trustedQueueName = (name: string): string => `${name}+trusted`;
