import t from "tap";
import { findPython } from "#server/setup/repository/python.js";

async function frameworkOf(source) {
  const files = { "tests/test_lib.py": source };
  const read = async (path) => files[path] ?? "";
  return (await findPython({ directory: ".", paths: Object.keys(files), read })).framework;
}

await t.test("a suite that is gathered for unittest is run by unittest", async (t) => {
  const gathered = `import unittest
def test_suite(): return unittest.TestSuite(map(case_for, ROWS))
def load_tests(loader, tests, pattern): return test_suite()
`;
  t.equal(await frameworkOf(gathered), "unittest");
  t.equal(await frameworkOf(`${gathered}def test_suite_name(): assert NAME\n`), "pytest");
});
