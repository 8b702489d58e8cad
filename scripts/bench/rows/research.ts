import { blankManifest, changeManifest, MANIFEST_FILE } from "../../../clients/research/manifest.js";
import { HISTORY_DIR } from "../../../clients/research/runs.js";
import { DAY_MS, isoTime } from "../../../server/support/clock.js";
import { HOLDOUT } from "../lab.js";
import { type Row, timed, underMs } from "../row.js";

function completedRun(time: string): [path: string, manifest: string] {
  const day = time.slice(0, 10);
  const change = { name: "A run", status: "COMPLETED", created_at: time, updated_at: time };
  return [
    `${HISTORY_DIR}/${day}/exp01_a-run/${MANIFEST_FILE}`,
    changeManifest(blankManifest(`${day}_exp01`), change),
  ];
}

export const researchRow: Row = {
  name: "research",
  work: "holdout research status over 1,000 runs, start-up included",
  target: underMs(500),
  async prepare(lab) {
    const runs = Array.from({ length: 1000 }, (_, at) =>
      completedRun(isoTime(Date.UTC(2020, 0) + at * DAY_MS)),
    );
    const cwd = lab.folder(Object.fromEntries(runs));
    await lab.run(["git", "init", "-q"], { cwd });
    return { ours: () => timed(() => lab.run([...HOLDOUT, "research", "status"], { cwd })) };
  },
};
