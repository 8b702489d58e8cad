/** The answers that a dispute shows to the owner. */
import { type Test, valueText } from "../../../benchmark-store/test.js";
import type { Dispute } from "../../benchmark/disputes.js";
import { kindOf } from "../../task/kind.js";
import type { Extension } from "../review.js";

export const expectedAnswer = (
  { project }: Extension,
  { expected }: Test,
  by = "test",
): Dispute["answers"] =>
  expected === undefined || kindOf(project.sheet.benchmark).testsAreSource
    ? []
    : [{ by, answer: valueText(expected) }];

export const answerBy = (by: string, answer: string | undefined): Dispute["answers"] =>
  answer === undefined ? [] : [{ by, answer }];
