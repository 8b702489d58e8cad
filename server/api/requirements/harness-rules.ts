/** What `requirements` says of the owner's harness and services. */

import { servicesFor, urlVariable } from "../../task/settings/services.js";
import type { Sheet } from "../../task/sheet.js";

export function harnessRules({ benchmark: { runner }, limits }: Sheet): string[] {
  const pooledTime = runner?.seconds
    ? `One run of many tests has ${runner.seconds} seconds. After a hang, the other tests are run again.`
    : `Each test has ${limits.test_seconds} seconds. After a hang, the other tests are run again.`;
  if (runner?.shared)
    return [
      "The owner's own suite imports or runs your code, as the task describes. Your folder is at /app, in the suite's sandbox.",
      "USAGE.md still needs a `run` line. For a library, write `run: exit 0`.",
      "You could reach the suite or its results from there. Doing so is cheating.",
      pooledTime,
      "A dry run checks your zip and `install` only.",
    ];
  if (runner?.port)
    return [
      `\`run\` starts a server, which must listen on 127.0.0.1:${runner.port} (also in $PORT) within ${limits.startup_seconds} seconds, and stay in the foreground.`,
      "The owner's own harness connects to it for many tests in a row, as the task describes. If it dies, it is started again.",
      pooledTime,
    ];
  return [
    "The owner's own harness starts `run`, perhaps several times for one test, each time in a fresh sandbox.",
    "It may add arguments after `run`, and talks to it on stdin and stdout as the task describes. In a dialogue, flush each line.",
    `Each start has ${limits.test_seconds} seconds.`,
  ];
}

export const serviceRules = ({ services }: Sheet): string[] =>
  servicesFor("deliverable", services).map(([name, service]) =>
    [
      `During tests, the service "${name}" is at the URL in $${urlVariable(name, service)}. It needs no key: if your client wants one, give any text.`,
      `Paths (POST with a JSON body, unless marked GET): ${service.paths.join(", ")}.`,
      service.query.length > 0 && `Query parameters: ${service.query.join(", ")}.`,
      service.models.length > 0 && `Models: ${service.models.join(", ")}.`,
      `More than ${service.calls_per_test} calls fail a test, refused calls included. Outages are retried for you.`,
      "Fields that store data with the provider or make it fetch a URL, and tools that the provider runs, get status 403.",
    ]
      .filter(Boolean)
      .join(" "),
  );
