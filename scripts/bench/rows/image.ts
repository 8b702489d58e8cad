import { join } from "node:path";
import { type Row, timesItsTime } from "../row.js";
import { CAPITALS, startValidator, zipOf } from "../validator.js";

/** The host's own shell and `tr`, so that only the root differs, among the folders that a distribution has. */
const BUILD = `mkdir root && cd root && mkdir home opt sbin srv root && touch home/a opt/a sbin/a srv/a root/a
for program in /bin/sh /usr/bin/tr; do cp -L --parents $program $(ldd $program | grep -o '/[^ ]*') .; done
cd .. && umoci init --layout image && umoci new --image image:only && umoci insert --rootless --image image:only root /`;

export const imageRow: Row = {
  name: "image",
  work: "300 tests, stdio, a shell one-liner, in an image",
  baseline: "the same without one",
  target: timesItsTime(1.3),
  async prepare(lab) {
    const cwd = lab.folder();
    await lab.run(["sh", "-ec", BUILD], { cwd });
    const zip = await zipOf(lab, CAPITALS.shell);
    const inImage = await startValidator(lab, 300, { runtime: { image: join(cwd, "image") } });
    const onHost = await startValidator(lab, 300);
    return { ours: () => inImage.review(zip), baseline: () => onHost.review(zip) };
  },
};
