import { join } from "node:path";
import type { Lab } from "../lab.js";
import { type Row, type Target, timesItsTime } from "../row.js";
import { CAPITALS, init, projectFolder, startValidator, zipOf } from "../validator.js";

/** The host's own shell and `tr`, so that only the root differs, among the folders that a distribution has. */
const BUILD = `mkdir root && cd root && mkdir home opt sbin srv root && touch home/a opt/a sbin/a srv/a root/a
for program in /bin/sh /usr/bin/tr; do cp -L --parents $program $(ldd $program | grep -o '/[^ ]*') .; done
cd .. && umoci init --layout image && umoci new --image image:only && umoci insert --rootless --image image:only root /`;

const MOST_ADDED_MB = 5;
let addedMb = Number.NaN;

/** All that the row has on the disk, with the store of images, which is in its home folder. */
const diskMb = async (lab: Lab): Promise<number> =>
  Number.parseInt(await lab.run(["sh", "-c", 'du -sk "$HOME"']), 10) / 1024;

const pace = timesItsTime(1.3);
const target: Target = {
  text: `${pace.text}; a second task adds under ${MOST_ADDED_MB} MB`,
  judge(ours, baseline) {
    const { figure, met } = pace.judge(ours, baseline);
    return { figure: `${figure}, ${addedMb.toFixed(1)} MB`, met: met && addedMb < MOST_ADDED_MB };
  },
};

export const imageRow: Row = {
  name: "image",
  work: "300 tests, stdio, a shell one-liner, in an image",
  baseline: "the same without one",
  target,
  async prepare(lab) {
    const cwd = lab.folder();
    await lab.run(["sh", "-ec", BUILD], { cwd });
    const zip = await zipOf(lab, CAPITALS.shell);
    const sheet = { runtime: { image: join(cwd, "image") } };
    const inImage = await startValidator(lab, 300, sheet);
    const before = await diskMb(lab);
    await init(lab, projectFolder(lab, 300, sheet));
    addedMb = (await diskMb(lab)) - before;
    const onHost = await startValidator(lab, 300);
    return { ours: () => inImage.review(zip), baseline: () => onHost.review(zip) };
  },
};
