import { existsSync } from "node:fs";
import t from "tap";
import { echoTests, failing, startMeasurer, startSandbox } from "../support/measuring.js";
import { link } from "../support/zip.js";

const { install, measure } = startMeasurer(t, startSandbox(t), { limits: { install_seconds: 1 } });

await t.test("an install keeps its log, and its folder goes when it is disposed of", async (t) => {
  const installed = await install({ install: "echo out; echo err >&2; touch made ~/cache", run: "cat" });
  t.match(installed, { ok: true, log: "out\nerr\n" });
  t.ok(existsSync(`${installed.dir}/made`));
  await installed.dispose();
  t.notOk(existsSync(installed.dir));
});

await t.test("a failure says why", async (t) => {
  t.match(await install({ install: "echo no luck; exit 3", run: "cat" }), {
    ok: false,
    reason: /exit code 3/,
    log: "no luck\n",
  });
  t.match(await install({ install: "sleep 60", run: "cat" }), { ok: false, reason: /longer than 1 second/ });
  t.match(await install({}), { ok: false, reason: /---\nrun: / });
});

await t.test("an adapter brings commands and files", async (t) => {
  const adapter = {
    install: "cp tools/adapt.sh go",
    run: "./go",
    files: { "tools/adapt.sh": "#!/bin/sh\ncat" },
  };
  t.same(failing(await measure({ adapter }, echoTests(2))), {});
});

await t.test("an adapter's file cannot leave the folder or pass through a link", async (t) => {
  for (const path of ["../out", "/tmp/out", "linked/out", "real/file/out", ""]) {
    const adapter = { run: "cat", files: { [path]: "" } };
    const installed = await install({ adapter, "real/file": "", linked: link("real") });
    t.match(installed, { ok: false, reason: /cannot have a file at/ }, path);
  }
});
