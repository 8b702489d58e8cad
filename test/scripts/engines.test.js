import { readFileSync } from "node:fs";
import t from "tap";
import { packagePath } from "#server/support/package.js";

// `light-my-request` is a dependency only to hold it, for Fastify, at a version whose `cookie` allows Node 20.
await t.test("no package that is installed with Holdout asks for a later Node than 20", async (t) => {
  const { packages } = JSON.parse(readFileSync(packagePath("package-lock.json"), "utf8"));
  const oldestMajor = (range) => Math.min(...range.split("||").map((part) => Number(/\d+/.exec(part) ?? 0)));
  const tooNew = Object.entries(packages).filter(
    ([, { dev, engines }]) => !dev && oldestMajor(engines?.node ?? "") > 20,
  );
  t.same(
    tooNew.map(([path]) => path),
    [],
  );
});
