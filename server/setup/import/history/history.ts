/**
 * Tasks from a repository's own commits, newest first. A merge stands for its whole branch. A commit that
 * changes both code and tests is frozen and sorted as `init --repo` would, and kept if that succeeds.
 */
import { readdir, realpath, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { SECOND_MS } from "../../../support/clock.js";
import { type Checkout, openCheckout, splitZ } from "../../../support/git.js";
import { Refusal } from "../../../support/refusal.js";
import { truncate } from "../../../support/text.js";
import { layoutOf } from "../../../task/layout.js";
import { isRunnerFile } from "../../../task/settings/repository.js";
import { type CommitOrder, readOrder } from "../../collection/commit-order.js";
import { isDocument } from "../../repository/detect.js";
import { prepareRepository } from "../../repository/prepare.js";
import { changedByFix } from "../../repository/source.js";
import type { ImportFormat, ImportRequest, TaskDraft } from "../types.js";
import { type Commit, whyThin } from "./message.js";

const NAME_LENGTH = 7;
const TEST = /(^|[/._-])(tests?|testing|specs?|testdata)([/._-]|$)|Tests?\.\w+$/;

export const history: ImportFormat = {
  async *find(request) {
    const git = await openCheckout(request.source);
    const commits = await commitsOf(git, request);
    let order: CommitOrder | undefined;
    for (const [at, commit] of commits.entries()) {
      const name = commit.fix.slice(0, NAME_LENGTH);
      const reason = await whyNoCandidate(git, commit);
      if (reason) {
        yield { name, reason };
        continue;
      }
      yield {
        name,
        origin: commit.fix,
        otherName: commit.fix,
        async write(draft) {
          request.onProgress(`[${at + 1}/${commits.length}] Trying ${name} ${truncate(commit.subject, 70)}`);
          const fields = await writeTask(git, commit, draft, request);
          const tasksDir = dirname(draft.dir);
          const others = (await readdir(tasksDir)).filter((other) => !other.startsWith("."));
          order ??= readOrder(others.map((other) => join(tasksDir, other)));
          const after = await order.add(join(tasksDir, draft.name), { ...commit, git }, draft.warn);
          await draft.writeSheet({ ...fields, after });
        },
      };
    }
  },
};

async function commitsOf(git: Checkout, { source, since }: ImportRequest): Promise<Commit[]> {
  const log = ["log", "-z", "--first-parent", "--no-show-signature", "--format=%H %P%n%s"];
  const folder = relative(git.dir, await realpath(source));
  const entries = await git.run([...log, ...(await rangeOf(git, since)), "--", ...(folder ? [folder] : [])]);
  return splitZ(entries).map((entry) => {
    const [ids = "", subject = ""] = entry.split("\n");
    const [fix = "", start = ""] = ids.split(" ");
    return { fix, start, subject };
  });
}

async function rangeOf(git: Checkout, since?: string): Promise<string[]> {
  if (since === undefined) return ["HEAD"];
  const commit = await git.commitOf(since);
  if (commit) return [`${commit}..HEAD`];
  // git takes a date alone to mean this time of that day, and whatever it cannot read to mean now.
  if (/^\d{4}-\d\d-\d\d/.test(since) && !Number.isNaN(Date.parse(since)))
    return [`--max-age=${Math.floor(Date.parse(since) / SECOND_MS)}`, "HEAD"];
  if (/^\d+[ .](hour|day|week|month|year)s?([ .]ago)?$/.test(since)) return [`--since=${since}`, "HEAD"];
  throw new Refusal(
    "bad_input",
    `--since ${since} is neither a commit of ${git.dir} nor a date.`,
    'Give a commit, a tag, a date such as 2025-01-31, or a time such as "6 months ago".',
  );
}

async function whyNoCandidate(git: Checkout, { start, fix }: Commit): Promise<string | undefined> {
  if (!start) return "It has no parent to start from.";
  const changed = await changedByFix({ git, start, fix });
  const isTest = (path: string): boolean =>
    TEST.test(path) && !isRunnerFile(path) && !/^\.|\.(md|rst)$/.test(path);
  const isCode = (path: string): boolean => !isTest(path) && !isRunnerFile(path) && !isDocument(path);
  if (!changed.some(isTest)) return "It changes no test.";
  return changed.some(isCode) ? undefined : "It changes no code beside its tests.";
}

/** Gives the sheet's fields. */
async function writeTask(
  git: Checkout,
  commit: Commit,
  draft: TaskDraft,
  { source, shared = false, env, onProgress }: ImportRequest,
): Promise<Record<string, unknown>> {
  const layout = layoutOf(draft.dir);
  const given = {
    "benchmark.tests": relative(draft.dir, source),
    "benchmark.repository.fix": commit.fix,
    "benchmark.repository.shared": shared,
  };
  const repository = await prepareRepository(layout, await draft.writeSheet(given));
  const fields = { ...given, ...repository.fields };
  await repository.presort({
    layout,
    sheet: await draft.writeSheet(fields),
    env,
    install: draft.install,
    onProgress: (message) => onProgress(`  ${message}`),
    onWarning: draft.warn,
  });

  const text = repository.taskText ?? "";
  await writeFile(join(draft.dir, "task.md"), text);
  const thin = await whyThin(git, commit, text, repository.terms);
  if (thin) draft.warn(`Its commit message is too thin to solve from: ${thin}. Add to its task.md.`);
  return fields;
}
