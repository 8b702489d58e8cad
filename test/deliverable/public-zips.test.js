import { readFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import t from "tap";
import { withArchive } from "#server/deliverable/archive.js";
import { checkZip } from "#server/deliverable/zip.js";
import { pacer } from "#server/support/turns.js";
import { needsPublicData, publicData } from "../support/files.js";
import { LIMITS } from "./support.js";

t.test("the zips of Go's test suite, made by many tools", needsPublicData, async (t) => {
  const rows = readFileSync(publicData("zips/MANIFEST.tsv"), "utf8").trim().split("\n").slice(1);
  t.ok(rows.length > 20);

  for (const [file, names] of rows.map((row) => row.split("\t"))) {
    const path = publicData("zips", file);
    const read = await withArchive(path, LIMITS, pacer(), async (archive) => {
      for (const entry of archive.entries) await buffer(archive.content(entry));
      return archive.entries.map(({ name }) => name);
    });
    t.same(read, JSON.parse(names), `${file} is read whole, with good checksums`);
    const message = file === "go/dupdir.zip" ? /duplicate/ : /no USAGE.md/;
    await t.rejects(checkZip(path, LIMITS), { code: "invalid", message });
  }
});
