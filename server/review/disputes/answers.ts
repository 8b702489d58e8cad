/** The answers that a dispute shows to the owner. */
import { type Test, valueText } from "../../../benchmark-store/test.js";
import type { Dispute } from "../../benchmark/disputes.js";
import type { Extension } from "../review.js";

/** A repository's test has a recording as its `expected`, which would tell a reader nothing. */
export const expectedAnswer = (
  { measurer }: Extension,
  { expected }: Test,
  by = "test",
): Dispute["answers"] =>
  expected === undefined || measurer.repository ? [] : [{ by, answer: valueText(expected) }];

export const answerBy = (by: string, answer: string | undefined): Dispute["answers"] =>
  answer === undefined ? [] : [{ by, answer }];
