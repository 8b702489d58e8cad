import assert from "node:assert/strict";
import { test } from "node:test";
import { split } from "../src/split.js";

test("the first people pay what is left over", () => {
  assert.deepEqual(split(1001, 3), [334, 334, 333]);
});

test("a bill may be smaller than the party", () => {
  assert.deepEqual(split(2, 4), [1, 1, 0, 0]);
});
