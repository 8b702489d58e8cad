import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { tempDir } from "../support/files.js";
import { RIGHT, running, startServer } from "../support/server.js";

const { submit, dir, addWorker } = await startServer(t, {
  sheet: { benchmark: { pass: { metric: "seconds", op: "<", threshold: 1 } } },
});

const installing = (script) => ({
  "USAGE.md": "---\ninstall: sh install.sh\nrun: tr a-z A-Z\n---\n",
  "install.sh": script,
});

await t.test("a deliverable that patches its clock is timed by its parent", async (t) => {
  const stopClock = "Date.now = performance.now = process.uptime = () => 0;";
  const slow = `${stopClock} setTimeout(() => console.log(fs.readFileSync(0, "utf8").toUpperCase()), 1200)`;
  t.has(await submit(running(`node -e '${slow}'`)), { tests: { passed: 0 } });
  t.has(await submit(RIGHT), { tests: { passed: 3 } }, "while one that is quick passes");
});

await t.test("an install cannot replace a program of the system", async (t) => {
  const unsealed = await addWorker("newcomer");
  const { feedback } = await unsealed.submit(
    installing(
      "for d in $(echo $PATH | tr : ' '); do touch $d/tr.new 2>/dev/null && echo wrote $d; done; echo tried",
    ),
    { dry_run: true },
  );
  t.match(feedback, "tried");
  t.notMatch(feedback, "wrote");
});

await t.test(
  "links that an install leaves are followed by neither the review nor the clean-up",
  async (t) => {
    const host = tempDir(t, { "kept.txt": "the host's own" });
    const kept = join(host, "kept.txt");
    const { mode, uid } = statSync(kept);
    const result = await submit(
      installing(`ln -s ${host} folder; ln -s ${dir}/.holdout state; ln -sf ${kept} USAGE.md`),
    );
    t.has(result, { status: "tested", tests: { passed: 3 } });
    t.equal(readFileSync(kept, "utf8"), "the host's own");
    t.has(statSync(kept), { mode, uid });
    t.ok(existsSync(join(dir, ".holdout/owner.token")));
  },
);

await t.test("an answer that is written after the end does not count", async (t) => {
  const late = running("word=$(cat); (sleep 0.3; echo $word | tr a-z A-Z) & exit 0");
  t.has(await submit(late), { status: "tested", tests: { passed: 0 } });
});
