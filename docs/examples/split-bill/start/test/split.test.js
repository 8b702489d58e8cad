import assert from "node:assert/strict";
import { test } from "node:test";
import { split } from "../src/split.js";

test("an even bill is shared equally", () => {
  assert.deepEqual(split(900, 3), [300, 300, 300]);
});

test("one person pays it all", () => {
  assert.deepEqual(split(1999, 1), [1999]);
});

test("nobody cannot pay", () => {
  assert.throws(() => split(100, 0), RangeError);
});
