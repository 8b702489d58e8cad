/** The relay's part of the sheet. */
import { z } from "zod";

const text = z.string().min(1);
const texts = z.array(text).default([]);

export const portOf = (url: URL): number => Number(url.port) || (url.protocol === "https:" ? 443 : 80);

export const endpointOf = (url: URL): string => `${url.hostname}:${portOf(url)}`;

/** The `host:port` pairs that an entry of `install_hosts` stands for: none if it cannot be read. */
export function endpointsOf(entry: string): string[] {
  const hasScheme = /^https?:\/\//i.test(entry);
  const urls = hasScheme ? [entry] : [`http://${entry}`, `https://${entry}`];
  return urls.flatMap((text) => {
    const url = URL.parse(text);
    return url && !/\*|:\/\/.*:\/\//.test(text) ? [endpointOf(url)] : [];
  });
}

export const InstallHost = text.refine(
  (entry) => endpointsOf(entry).length > 0,
  "must be a host, a host:port or a URL, without wildcards.",
);

export const Service = z
  .strictObject({
    url: z.url({ protocol: /^https?$/ }).describe("The API's address. A request's path is added to it."),
    key_env: text.optional().describe("The server's environment variable that holds the key."),
    key_file: text.optional().describe("Or the file that holds it."),
    key_header: text
      .default("authorization")
      .describe("The header that carries the key, such as x-api-key. `authorization` gets `Bearer KEY`."),
    headers: z.record(text, z.string()).default({}).describe("Further headers to add. No secrets here."),
    paths: z
      .array(z.string().regex(/^(GET )?\/[^\s?#]*$/, "must be like /v1/messages, or GET /v1/models."))
      .min(1)
      .describe("The paths that may be called: with POST and a JSON body, or as `GET /path`."),
    query: texts.describe("The query parameters that may be sent."),
    models: texts.describe("The values that a request's `model` may have."),
    allow_fields: texts.describe("Request fields to let through, though they store data or fetch a URL."),
    refuse_fields: texts.describe("Further request fields to refuse."),
    calls_per_test: z.int().min(1).default(10).describe("One call more fails the test."),
    callers: z
      .array(z.enum(["deliverable", "grader"]))
      .min(1)
      .default(["deliverable", "grader"])
      .describe("Who may call it. A harness counts as a grader."),
    url_env: z
      .string()
      .regex(/^[A-Za-z_]\w*$/, "must be a variable's name.")
      .optional()
      .describe("The variable that holds its address in a sandbox. By default, HOLDOUT_SERVICE_<NAME>."),
    health_path: z
      .string()
      .startsWith("/")
      .default("/")
      .describe("What the relay fetches to tell an outage from a bad request, where there are no `models`."),
    retry_seconds: z.number().min(0).default(90).describe("How long an outage is waited out."),
  })
  .refine((service) => !(service.key_env && service.key_file), "takes key_env or key_file, not both.");
export type Service = z.output<typeof Service>;

export const Services = z.record(z.string().regex(/^[A-Za-z][\w-]*$/), Service);
export type Services = z.output<typeof Services>;

export const servicesFor = (caller: Service["callers"][number], services: Services): [string, Service][] =>
  Object.entries(services).filter(([, service]) => service.callers.includes(caller));

export const urlVariable = (name: string, { url_env }: Service): string =>
  url_env ?? `HOLDOUT_SERVICE_${name.toUpperCase().replaceAll("-", "_")}`;
