/** The benchmark as the server uses it. Changes are made one at a time, and each is screened and audited. */
import pLimit from "p-limit";
import { createRepository, isRepository, readBranch, writeBranch } from "../../benchmark-store/branch.js";
import { countActive, isActive } from "../../benchmark-store/layer.js";
import { testName } from "../../benchmark-store/snapshot.js";
import { type Store, verifyStore } from "../../benchmark-store/store.js";
import { BASE_LAYER } from "../../benchmark-store/test.js";
import { type Audit, createAudit, type NewEvent } from "../audit/audit.js";
import { type Clock, isoTime } from "../support/clock.js";
import { transactional } from "../support/database.js";
import { sha256, stampOf } from "../support/digest.js";
import { isRefusal, Refusal } from "../support/refusal.js";
import { kindOf } from "../task/kind.js";
import { layoutOf } from "../task/layout.js";
import { adoptTerms, type Project } from "../task/project.js";
import { changedFiles, putBackFiles, revisionOf, termsText } from "../task/terms.js";
import { createDisputes, decideDispute } from "./disputes.js";
import { createHead } from "./head.js";
import { createScreening, requireAccepted } from "./screening.js";
import { createTestChecker } from "./test-warnings.js";
import type {
  AskReference,
  Benchmark,
  FindPublic,
  Layer,
  NewLayer,
  Snapshot,
  Verification,
} from "./types.js";

interface Dependencies {
  project: Project;
  audit: Audit;
  clock: Clock;
  askReference: AskReference;
  findPublic: FindPublic;
}

export function createBenchmark(dependencies: Dependencies): Benchmark {
  const { project, audit, clock, askReference, findPublic } = dependencies;
  const gitdir = project.benchmarkDir;
  const head = createHead({ project, audit, clock });
  const screening = createScreening(project.sheet.benchmark, askReference, findPublic);
  const disputes = createDisputes({ db: project.db, audit, clock });
  const inTurn = pLimit(1);
  /** The store at the recorded head, from the first verification on. */
  let verified: Store | undefined;
  /** Of the frozen files when they last matched their digests, so that they are not hashed for each review. */
  let frozenStamp: string | undefined;

  async function checkFrozenFiles(): Promise<void> {
    const stamp = `${revisionOf(project.terms)}:${await stampOf(project.frozenDir)}`;
    if (stamp === frozenStamp) return;
    const [changed] = await changedFiles(project.frozenDir, project.terms);
    if (changed) throw head.block(`the frozen file ${changed} was changed`);
    frozenStamp = stamp;
  }

  async function verify(spare?: string): Promise<Verification> {
    const { store, terms } = await verifyStore({ gitdir, mismatch: head.block, spare }, await head.settle());
    if (terms !== termsText(project.terms))
      throw head.block("the terms in the database are not those that were frozen");
    frozenStamp = undefined;
    await checkFrozenFiles();
    head.recordVerified();
    verified = store;
    const { commit, layers } = store.snapshot;
    return { commit, layers: layers.length, tests: countActive(layers) };
  }

  async function snapshot(): Promise<Snapshot> {
    if (!verified) await inTurn(async () => verified ?? verify());
    head.check();
    return (verified as Store).snapshot;
  }

  /** Runs `change` once every earlier one has ended, on the store that they left. */
  async function changing<Result>(change: (store: Store) => Promise<Result>): Promise<Result> {
    await snapshot();
    return inTurn(async () => {
      head.check();
      await head.settle();
      return change(verified as Store);
    });
  }

  async function advance(store: Store, event: NewEvent): Promise<void> {
    head.check();
    head.record(store.snapshot.commit, event);
    verified = store;
    await head.settle();
  }

  async function addLayer(request: NewLayer) {
    const { tests, actor, problem, method, key, submission_id } = request;
    const labelled_by = project.reference ? "reference" : (request.labelled_by ?? "owner");
    const addedBefore = ({ layers }: Snapshot) =>
      key === undefined ? undefined : layers.find((layer) => layer.key === key);
    const before = await snapshot();
    // The reference may be slow, so it runs before this change takes its turn.
    const screened = addedBefore(before) ? [] : requireAccepted(await screening.screen(before, tests));
    const checker = createTestChecker({
      terms: project.sheet.benchmark,
      examples: project.examples,
      outputMb: project.sheet.limits.output_mb,
      isLayer: true,
    });
    if (!kindOf(project.sheet.benchmark).testsAreSource) for (const test of screened) checker.add(test);
    const receipt = ({ id, tests, commit }: Layer) => ({ id, tests, commit, warnings: checker.warnings() });

    return changing(async (store) => {
      const earlier = addedBefore(store.snapshot);
      if (earlier) return receipt(earlier);
      if (store.snapshot !== before) requireAccepted(await screening.rescreen(store.snapshot, screened));
      const origin = {
        created_at: isoTime(clock()),
        problem,
        method,
        labelled_by,
        submission_id,
        key,
      } as const;
      const grown = await store.addLayer(origin, [screened]);
      const layer = grown.snapshot.layers.at(-1) as Layer;
      await advance(grown, {
        type: "layer.added",
        actor,
        subject: layer.id,
        details: { tests: layer.tests, submission_id },
      });
      return receipt(layer);
    });
  }

  const retire: Benchmark["retire"] = ({ layer: id, reason, tests: ids }) =>
    changing(async (store) => {
      const layer = await requireRetirable(store.snapshot, id, ids);
      const tests = ids && [...new Set(ids)].filter((test) => isActive(layer, test));
      const retired = tests?.length ?? layer.active;
      if (retired === 0) return { retired, commit: store.snapshot.commit };
      const next = await store.retire({ layer: id, reason, created_at: isoTime(clock()), tests });
      await advance(next, { type: "layer.retired", actor: "owner", subject: id, details: { retired } });
      return { retired, commit: next.snapshot.commit };
    });

  const revise: Benchmark["revise"] = ({ terms, written, reason, changed, check }) =>
    changing(async (store) => {
      const text = termsText(terms);
      const next = await store.revise({ reason, created_at: isoTime(clock()), terms: text });
      const details = { revision: revisionOf(terms), reason, changed };
      head.check();
      transactional(project.db, () => {
        check();
        project.db.prepare("UPDATE terms SET json = ?").run(text);
        head.record(next.snapshot.commit, { type: "terms.amended", actor: "owner", details });
      })();
      adoptTerms(project, terms, written);
      verified = next;
      return head.settle();
    });

  /** Only ever restores what the database recorded: there is no way to accept a change. */
  const unblock: Benchmark["unblock"] = ({ reason, spare }) =>
    inTurn(async () => {
      const backup = spare === undefined ? undefined : layoutOf(spare);
      const details = { reason, branch_was: readBranch(gitdir) ?? null, from_backup: Boolean(backup) };
      audit.append({ type: "benchmark.repair", actor: "owner", details });
      if (!isRepository(gitdir)) await createRepository(gitdir);
      await writeBranch(gitdir, head.row().head);
      await putBackFiles(project.frozenDir, project.terms, backup?.frozenDir);
      return verify(backup?.benchmarkDir);
    });

  return {
    async start() {
      await inTurn(verify).catch((error: unknown) => {
        if (!isRefusal(error, "benchmark_changed")) throw error;
      });
    },
    check: head.check,
    checkFrozenFiles,
    blocked: head.blocked,
    verifiedAt: () => head.row().verified_at,
    snapshot: async () => (await snapshot()).without(disputes.open().filter(({ is_derived }) => is_derived)),
    disputes,
    decideDispute: (decision) => decideDispute(disputes, retire, decision),
    screen: async (tests) => screening.screen(await snapshot(), tests),
    addLayer,
    retire,
    revise,
    termsDigest: (revision) => snapshot().then(async () => sha256(await (verified as Store).terms(revision))),
    verify: () => inTurn(verify),
    unblock,
  };
}

/** For whoever verifies or reads the benchmark without a service around it. It can add no tests. */
export function readOnlyBenchmark(
  project: Project,
  clock: Clock = Date.now,
): Pick<Benchmark, "verify" | "snapshot"> {
  const audit = createAudit({ db: project.db, clock });
  return createBenchmark({
    project,
    audit,
    clock,
    askReference: async () => [],
    findPublic: async () => new Set(),
  });
}

export function requireLayer({ layers }: Snapshot, id: string): Layer {
  const layer = layers.find((layer) => layer.id === id);
  if (layer) return layer;
  throw new Refusal("not_found", `There is no layer ${id}.`, "List them: holdout admin layers list");
}

async function requireRetirable(snapshot: Snapshot, id: string, tests?: string[]): Promise<Layer> {
  const layer = requireLayer(snapshot, id);
  const names = (tests ?? []).map((test) => testName({ layer: id, id: test }));
  const known = await snapshot.find(names);
  const unknown = names.find((name) => !known.has(name));
  if (unknown)
    throw new Refusal("invalid", `There is no test ${unknown}.`, "Check the id. Nothing was retired.");
  const retiring = tests && new Set(tests.filter((test) => isActive(layer, test))).size;
  if (id === BASE_LAYER && (retiring ?? layer.active) >= layer.active) {
    throw new Refusal(
      "invalid",
      "The base layer cannot be retired whole: with no test left, any deliverable would pass.",
      "Name the ids to retire in `tests`, and leave at least one. Nothing was retired.",
    );
  }
  return layer;
}
