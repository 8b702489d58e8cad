/** What a submission handed in, and how that differs from another's or from a repository's start. */
import { createPatch } from "diff";
import type { VNode } from "preact";
import { BARE_UPLOAD, browseUpload, type Upload } from "../../../deliverable/browse.js";
import type { SubmissionRecord } from "../../../submissions/schemas.js";
import { isUnwanted } from "../../../submissions/zips.js";
import { pageList } from "../../../support/paging.js";
import { Refusal } from "../../../support/refusal.js";
import { plural, quoted } from "../../../support/text.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { Pane, Patch, visible } from "../figures/text.js";
import { SubmissionLink, withQuery } from "../links.js";
import { Badge, Card, Fold, Heading, More, pathTo, Table } from "../parts.js";

const FILE_BYTES = 200_000;
const FILES_SHOWN = 100;
const DIFFS_SHOWN = 3;
/** In place of a submission's id. */
const START = "start";
/** Bounds the time that a diff takes. */
const MAX_CHANGED_LINES = 1000;

export const hasFiles = (submission: SubmissionRecord): boolean => !isUnwanted(submission);

function browse({ submissions, project }: App, id: string, paths: string[] = []): Promise<Upload> {
  const read = (zip: string, limits = project.sheet.limits) =>
    browseUpload(zip, limits, { paths, length: FILE_BYTES });
  if (id === START && project.sheet.benchmark.repository)
    return read(project.repository.served, {
      ...project.sheet.limits,
      files: Infinity,
      unpacked_mb: Infinity,
    });
  const submission = submissions.get(id);
  if (!hasFiles(submission))
    throw new Refusal(
      "not_found",
      `The files of ${id} are not kept.`,
      "A dry run's are deleted, and so are pruned ones.",
    );
  return read(submissions.zipPath(submission));
}

const fileLink = (id: string, path: string, other?: string): VNode => (
  <a href={withQuery(pathTo("submissions", id, "files"), { path, with: other })}>
    <code class="wrap">{visible(path)}</code>
  </a>
);

export async function filesPage(
  app: App,
  {
    id = "",
    path: asked,
    with: other,
    cursor,
  }: { id?: string; path?: string; with?: string; cursor?: number },
): Promise<Page> {
  const path = asked ?? BARE_UPLOAD;
  const upload = await browse(app, id, [path]);
  const earlier = other ? await browse(app, other, [path]) : undefined;
  const isFound = [upload, earlier].some((each) => each?.contents.has(path));
  if (asked && !isFound)
    throw new Refusal(
      "not_found",
      `${id} has no file ${quoted(asked)}.`,
      "Choose one from its list of files.",
    );
  const isRepository = Boolean(app.project.sheet.benchmark.repository);
  const isPatch = isRepository && path === BARE_UPLOAD;
  const isCut = [upload, earlier].some((each) => (each?.files.get(path)?.bytes ?? 0) > FILE_BYTES);
  const { items, next_cursor } = pageList([...upload.files], { cursor, limit: FILES_SHOWN });

  const body = (
    <>
      <Heading title="Files of">
        <SubmissionLink id={id} />
      </Heading>
      {isFound && (
        <Card
          id="file"
          title={isPatch ? "Patch" : visible(path)}
          aside={other && <span class="soft">changes since {other}</span>}
        >
          <Content path={path} upload={upload} earlier={earlier} isPatch={isPatch} />
          {isCut && <p class="soft">Only its first {plural(FILE_BYTES, "byte")} are read.</p>}
        </Card>
      )}
      {isRepository && !isFound && cursor === undefined && (
        <Card
          id="changes"
          title="Changes since the start"
          aside={<span class="soft">only those to editable files are used</span>}
        >
          {await changedFiles(app, START, id)}
        </Card>
      )}
      <section>
        <Table
          rows={items.map(([name, { bytes }]) => ({ File: fileLink(id, name), Size: plural(bytes, "byte") }))}
        />
        <More path={pathTo("submissions", id, "files")} cursor={next_cursor} />
      </section>
    </>
  );
  return { title: `Files of ${id}`, body };
}

function Content({
  path,
  upload,
  earlier,
  isPatch,
}: {
  path: string;
  upload: Upload;
  earlier?: Upload;
  isPatch?: boolean;
}): VNode {
  const [before = "", text = ""] = [earlier, upload].map((each) => each?.contents.get(path)?.toString());
  if ((before + text).includes("\0")) return <p class="soft">It is not text.</p>;
  if (!earlier) return isPatch ? <Patch text={text} /> : <Pane>{visible(text)}</Pane>;
  const patch = createPatch(path, before, text, undefined, undefined, { maxEditLength: MAX_CHANGED_LINES });
  if (patch === undefined)
    return <p class="soft">More than {plural(MAX_CHANGED_LINES, "line")} have changed.</p>;
  const start = patch.indexOf("\n@@");
  return start < 0 ? <p class="soft">No line has changed.</p> : <Patch text={patch.slice(start + 1)} />;
}

/** The first few files are shown with their changed lines. */
export async function changedFiles(app: App, from: string, to: string): Promise<VNode> {
  const [before, after] = [from, to].map((id) => app.submissions.find(id));
  if ([before, after].some((submission) => submission && !hasFiles(submission)))
    return <p class="soft">The files of one of them are not kept.</p>;
  if (before && before.deliverable_sha256 === after?.deliverable_sha256)
    return <p class="soft">They are the same.</p>;
  const [was, is] = [(await browse(app, from)).files, (await browse(app, to)).files];
  const isSame = (path: string): boolean =>
    is.get(path)?.checksum !== undefined && was.get(path)?.checksum === is.get(path)?.checksum;
  const changed = [...new Set([...is.keys(), ...was.keys()])].filter((path) => !isSame(path)).sort();
  // Packing a checkout leaves out some of the start's files, which are then not deleted.
  const gone = from === START ? "not in the zip" : "deleted";
  const rows = changed.slice(0, FILES_SHOWN).map((path) => ({
    File: fileLink(to, path, from),
    Change: <Badge state={!was.has(path) ? "added" : is.has(path) ? "changed" : gone} />,
  }));
  const shown = changed
    .filter((path) => is.has(path) && [was, is].every((files) => (files.get(path)?.bytes ?? 0) <= FILE_BYTES))
    .slice(0, DIFFS_SHOWN);
  const [earlier, upload] = [await browse(app, from, shown), await browse(app, to, shown)];
  return (
    <>
      <Table rows={rows} empty="They are the same." />
      {changed.length > rows.length && <p class="soft">And {changed.length - rows.length} more.</p>}
      {shown.map((path, at) => (
        <Fold id={`diff-${at}`} title={visible(path)} open>
          <Content path={path} upload={upload} earlier={earlier} />
        </Fold>
      ))}
    </>
  );
}
