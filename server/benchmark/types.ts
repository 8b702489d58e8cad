import type { Layer, LayerOrigin } from "../../benchmark-store/layer.js";
import type { Snapshot } from "../../benchmark-store/snapshot.js";
import type { Test, Value } from "../../benchmark-store/test.js";
import type { SheetFile } from "../task/sheet.js";
import type { Terms } from "../task/terms.js";
import type { Dispute, DisputeDecision, Disputes } from "./disputes.js";

export type { Layer, Snapshot };

export interface ProposedTest {
  id: string;
  input: Value;
  expected?: Value;
  /** Such as `base:7`. The first gives the topic. */
  derived_from: string[];
  variation: string;
}

/** One of the owner's own, which varies no other. */
export type FreshTest = Test & { derived_from?: undefined };

export interface NewLayer {
  problem: string;
  method: string;
  tests: (ProposedTest | FreshTest)[];
  /** Adding again with the same key gives the first layer back. */
  key?: string;
  submission_id?: string;
  /** Whose word the given answers rest on, unless there is a reference. By default the owner's. */
  labelled_by?: LayerOrigin["labelled_by"];
  actor?: string;
}

export interface Screening {
  /** With their topics, and the reference's answers. */
  accepted: Test[];
  /** A reason may name other tests, so it is not for workers. */
  refused: { id: string; reason: string }[];
}

/** What the reference made of one test: its answer if `expected` was left out, or what went wrong. */
export type ReferenceAnswer = { expected?: Value; topic?: string } | { fault: string };

/** Runs the reference on `tests`, grading those that have `expected`. Answers come in the same order. */
export type AskReference = (tests: Test[], parents: ReadonlyMap<string, Test>) => Promise<ReferenceAnswer[]>;

/** The ids of those of `tests` that workers can already read in an asset. */
export type FindPublic = (tests: Test[]) => Promise<Set<string>>;

export interface Verification {
  commit: string;
  layers: number;
  tests: number;
}

/** Whatever finds a mismatch blocks the service and throws Refusal `benchmark_changed`. */
export interface Benchmark {
  /** Finishes what a crash interrupted, and verifies. A mismatch blocks, and is not thrown. */
  start(): Promise<void>;
  /** Throws while blocked, or if the branch is not at the recorded head, which it gives. Cheap. */
  check(): string;
  /** Throws if the grader's or harness's files, the examples or the reference have changed. */
  checkFrozenFiles(): Promise<void>;
  /** Why the service is blocked, or null. Looks at the branch as `check` does, but never throws. */
  blocked(): string | null;
  /** When the whole history last passed verification. */
  verifiedAt(): string | null;
  /** A derived test whose dispute is open is not active in it. */
  snapshot(): Promise<Snapshot>;
  disputes: Disputes;
  decideDispute(decision: DisputeDecision): Promise<Dispute>;
  /** Says whether each test would be accepted, and changes nothing. */
  screen(tests: ProposedTest[]): Promise<Screening>;
  /** The only way to add tests. Throws Refusal `invalid` unless every test is accepted. */
  addLayer(layer: NewLayer): Promise<{ id: string; tests: number; commit: string; warnings: string[] }>;
  /** Retires a whole layer, or only `tests`. Repeating it changes nothing. */
  retire(request: {
    layer: string;
    reason: string;
    tests?: string[];
  }): Promise<{ retired: number; commit: string }>;
  /** Puts new terms in force, whose files must be in place, and gives the commit. `check` may still refuse. */
  revise(request: {
    terms: Terms;
    written: SheetFile;
    reason: string;
    changed: string[];
    check: () => void;
  }): Promise<string>;
  /** The SHA-256 of a revision's `terms.json`. */
  termsDigest(revision: number): Promise<string>;
  /** Checks the whole history and the frozen files. If all is as recorded, a block is lifted. */
  verify(): Promise<Verification>;
  /** Puts back what was recorded, taking damaged parts from `spare`, a copy of the project, then verifies. */
  unblock(request: { reason: string; spare?: string }): Promise<Verification>;
}
