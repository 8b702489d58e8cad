import { test } from "node:test";

test("nothing is left to fail", () => {});
