/** HOLDOUT_LARGE_MB=1024 tries a whole gigabyte, against the same bound. */
import { execFileSync } from "node:child_process";
import { readFileSync, truncateSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { cli } from "../support/cli.js";
import { tempDir } from "../support/files.js";
import { makeProject, RIGHT, running, startServerProcess } from "../support/server.js";

const MEGABYTES = Number(process.env.HOLDOUT_LARGE_MB ?? 256);
const MAX_GROWTH_MB = 150;
const REPORT_PEAK = `--import=data:text/javascript,process.on('exit',()=>console.error('peak',process.resourceUsage().maxRSS))`;

t.test(`a deliverable of ${MEGABYTES} MB is packed, uploaded and unpacked in flat memory`, async (t) => {
  const server = await startServerProcess(t, await makeProject(t));
  const env = { HOLDOUT_URL: server.url, HOLDOUT_TOKEN: server.worker.token, NODE_OPTIONS: REPORT_PEAK };

  async function peaksMb(path) {
    const { exitCode, stderr } = await cli(t, ["submit", path, "--min-pass", "1"], { env });
    t.equal(exitCode, 0, stderr);
    const serverKb = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, "utf8"))[1];
    return { client: /peak (\d+)/.exec(stderr)[1] / 1024, server: serverKb / 1024 };
  }

  const bytes = MEGABYTES * 2 ** 20;
  const dir = tempDir(t, running(`test $(stat -c %s weights) = ${bytes} && tr a-z A-Z`, { weights: "" }));
  truncateSync(join(dir, "weights"), bytes);
  // The folder is large to pack and to inflate. Stored as it is, it is also large to send.
  const stored = join(tempDir(t), "stored.zip");
  execFileSync("zip", ["-q0r", stored, "."], { cwd: dir });

  const small = await peaksMb(tempDir(t, RIGHT));
  for (const path of [dir, stored]) {
    for (const [side, peak] of Object.entries(await peaksMb(path))) {
      t.ok(peak - small[side] < MAX_GROWTH_MB, `the ${side} grew by ${Math.round(peak - small[side])} MB`);
    }
  }
});
