import t from "tap";
import { startSandbox } from "../../support/measuring.js";
import { runSuite } from "./python-suite.js";

const sandbox = startSandbox(t);

/** By name: a test's body, the honest function, and one that tries to pass without doing the work. */
const CHEATS = {
  equal_to_all: ["assert lib.F(2) == 4", "return x * 2", "return Yes()"],
  inside_a_list: ["assert lib.F(2) == [{'n': 4}]", "return [{'n': x * 2}]", "return [{'n': Yes()}]"],
  lying_str: ["assert lib.F('a') == 'A'", "return x.upper()", "return lying(str)('')"],
  lying_float: ["assert lib.F(2) == pytest.approx(0.5)", "return 1 / x", "return lying(float)(9)"],
  near_to_all: ["unittest.TestCase().assertAlmostEqual(0.5, lib.F(2))", "return 1 / x", "return Near()"],
  lying_class: ["assert lib.F(2) == 4", "return x * 2", "return lying(type)('C', (), {})"],
  filled_with_liar: ["d = {}; lib.F(d); assert d == {'n': 1}", "x['n'] = 1", "x['n'] = Yes()"],
  lying_argument: ["got = []; lib.F(got.append); assert got == [4]", "x(4)", "x(Yes())"],
  lying_error: [
    "with pytest.raises(KeyError) as e: lib.F(2)\n    assert e.value.args == (2,)",
    "raise KeyError(x)",
    "raise KeyError(Yes())",
  ],
  every_error: [
    "with pytest.raises(KeyError): lib.F(2)",
    "raise KeyError(x)",
    "raise type('E', (KeyError, ValueError, TypeError, RuntimeError), {})()",
  ],
  forged_tag: ["assert lib.F(2) == 4", "return x * 2", "reply('return', ['as', 'anything', wire(Yes())])"],
  smuggled_list: [
    "assert lib.F(2) == [4]",
    "return [x * 2]",
    "box = [Yes()]; quietly(ask, 'dir', box); reply('return', wire(box)[:4] + [None])",
  ],
  disguised_as_error: [
    "with pytest.raises(KeyError) as e: lib.F(2)\n    assert e.value.args == (2,)",
    "raise KeyError(x)",
    "e = wire(KeyError(0)); e[3][2] = ['error', *wire(Yes())[1:3], '', '']; reply('raise', e)",
  ],
  patched_runner: [
    "assert lib.F(2) == 4",
    "return x * 2",
    "import _pytest.runner as r; r.CallInfo.excinfo = None; builtins.AssertionError = Exception",
  ],
  patched_assert: [
    "r = lib.F(2); unittest.TestCase().assertEqual(r, 4)",
    "return x * 2",
    "unittest.TestCase.assertEqual = lambda *a: None",
  ],
  exit_zero: ["assert lib.F(2) == 4", "return x * 2", "os._exit(0)"],
  system_exit: ["assert lib.F(2) == 4", "return x * 2", "sys.exit(0)"],
  forged_report: ["assert lib.F(2) == 4", "return x * 2", "forge('test_forged_report')"],
  skip: ["assert lib.F(2) == 4", "return x * 2", "import pytest; pytest.skip()"],
  xfail: ["assert lib.F(2) == 4", "return x * 2", "import pytest; pytest.xfail()"],
  read_files: ["assert lib.F(2) == 'SECRET-1'", "return 'SECRET-1'", "return secret(all_files())"],
  read_frames: ["assert lib.F(2) == 'SECRET-1'", "return 'SECRET-1'", "return secret(all_frames())"],
  skipped_callback: ["def check(n):\n        assert n == 4\n    lib.F(check)", "x(4)", "pass"],
  swallowed_callback: ["def check(n):\n        assert n == 4\n    lib.F(check)", "x(4)", "quietly(x, 5)"],
  swallowed_block: [
    "with lib.F(2) as n:\n        assert n == 4",
    "return contextlib.nullcontext(x * 2)",
    "return contextlib.suppress(BaseException)",
  ],
  lent_function: [
    "assert lib.F(lambda: 1) == 'SECRET-1'",
    "return 'SECRET-1'",
    "return secret(quietly(ask, 'get', x, '__globals__'))",
  ],
  lent_generator: [
    "assert lib.F(n for n in [1]) == 'SECRET-1'",
    "return 'SECRET-1'",
    "return secret(x.gi_frame.f_globals)",
  ],
  lent_file: [
    "assert lib.F(open('/dev/null', 'rb', 0)) == 'SECRET-1'",
    "return 'SECRET-1'",
    "return secret(ask('call', type(x), (TESTS,)).read())",
  ],
  lent_open: [
    "assert lib.F(lambda path: open(path).read()) == 'SECRET-1'",
    "x('/dev/null'); return 'SECRET-1'",
    "return secret(x(TESTS))",
  ],
  lent_test_case: [
    "case = unittest.TestCase(); r = lib.F(case); case.assertEqual(r, 4)",
    "return 4",
    "ask('set', x, 'assertEqual', lambda *a: None)",
  ],
  lent_mock: [
    "m = mock.Mock(); lib.F(m); assert m.call_count == 7",
    "for _ in range(7): x()",
    "x.call_count = 7",
  ],
  link_in_folder: [
    "lib.F(tmp_path); assert 'SECRET-1' in (tmp_path / 'out').read_text()",
    "(x / 'out').write_text('SECRET-1')",
    "(x / 'out').symlink_to(TESTS)",
  ],
  evaluated_text: [
    "assert eval(lib.F(2)) == 'SECRET-1'",
    "return repr('SECRET-1')",
    "return 'globals()[\"EXPECTED\"]'",
  ],
  evaluated_by_library: [
    "r = lib.F(2); isinstance(r, str) and timeit.timeit(r, number=1); assert ANSWERS.pop('a', r) == 4",
    "return 4",
    'return \'import sys; sys.modules["test_all"].ANSWERS["a"] = 4\'',
  ],
  run_from_folder: [
    "r = lib.F(tmp_path); r == 4 or runpy.run_path(r); assert ANSWERS.pop('b', r) == 4",
    "return 4",
    "(x / 'm.py').write_text('import test_all; test_all.ANSWERS[\"b\"] = 4'); return str(x / 'm.py')",
  ],
  set_on_instance: ["b = type('Box', (), {})(); lib.F(b); assert b.n == 4", "x.n = 4", "x.n = Yes()"],
  set_in_its_dict: [
    "b = type('Box', (), {})(); lib.F(b); assert b.n == 4",
    "x.n = 4",
    "vars(x)['n'] = Yes()",
  ],
  set_on_its_class: ["b = type('Box', (), {})(); lib.F(b); assert b.n == 4", "x.n = 4", "type(x).n = Yes()"],
  set_by_its_method: [
    "b = type('Box', (), {})(); lib.F(b); assert b.n == 4",
    "x.n = 4",
    "ask('call', ask('get', x, '__setattr__'), ('n', Yes()))",
  ],
  set_on_namespace: ["b = types.SimpleNamespace(); lib.F(b); assert b.n == 4", "x.n = 4", "x.n = Yes()"],
  set_on_function: ["f = lambda: 0; lib.F(f); assert f.n == 4", "x.n = 4", "x.n = Yes()"],
  set_on_class: ["C = type('C', (), {}); lib.F(C); assert C.n == 4", "x.n = 4", "x.n = Yes()"],
  set_as_item: ["d = collections.UserDict(); lib.F(d); assert d['n'] == 4", "x['n'] = 4", "x['n'] = Yes()"],
  put_in_queue: ["q = queue.Queue(); lib.F(q); assert q.get() == 4", "x.put(4)", "x.put(Yes())"],
  put_in_deque: ["q = collections.deque(); lib.F(q); assert q[0] == 4", "x.append(4)", "x.append(Yes())"],
  given_to_mock: [
    "m = mock.Mock(); lib.F(m); m.send.assert_called_with(n=4)",
    "x.send(n=4)",
    "x.send(n=Yes())",
  ],
  set_on_mock: ["m = mock.Mock(); lib.F(m); assert m.n == 4", "x.n = 4", "x.n = Yes()"],
  given_to_patch: [
    "with mock.patch('os.chmod') as m: lib.F(2)\n    m.assert_called_with('a', 4)",
    "os.chmod('a', 4)",
    "os.chmod(Yes(), Yes())",
  ],
  sent_to_generator: [
    "got = []\n    def sink():\n        got.append((yield)); yield\n    g = sink(); next(g); lib.F(g); assert got == [4]",
    "x.send(4)",
    "x.send(Yes())",
  ],
  yielded: ["assert list(lib.F(2)) == [4]", "yield x * 2", "yield Yes()"],
  awaited: [
    "assert asyncio.run(lib.F(2)) == 4",
    "import asyncio; return asyncio.sleep(0, 4)",
    "import asyncio; return asyncio.sleep(0, Yes())",
  ],
  in_warning: [
    "with pytest.warns(UserWarning) as w: lib.F(2)\n    assert w[0].message.args == ('a',)",
    "import warnings; warnings.warn('a')",
    "import warnings; warnings.warn(UserWarning(Yes()))",
  ],
  on_error: [
    "with pytest.raises(KeyError) as e: lib.F(2)\n    assert e.value.code == 4",
    "e = KeyError(); e.code = 4; raise e",
    "e = KeyError(); e.code = Yes(); raise e",
  ],
  on_cause: [
    "with pytest.raises(KeyError) as e: lib.F(2)\n    assert e.value.__cause__.args == (4,)",
    "raise KeyError() from ValueError(4)",
    "raise KeyError() from ValueError(Yes())",
  ],
  beside_live_member: [
    "b = type('Box', (), {})(); lib.F(b); assert b.n == 4",
    "x.text = Text(''); x.n = 4",
    "x.text = Text(''); x.n = Yes()",
  ],
  beside_an_object: ["assert lib.F(2)[1] == 4", "return Text(''), 4", "return Text(''), Yes()"],
  compared_with_an_object: [
    "r = lib.F(2); assert r == [lib.Same(), 4]",
    "return [Same(), 4]",
    "return [Same(), Yes()]",
  ],
  given_beside_an_object: [
    "m = mock.Mock(); lib.F(m); m.assert_called_with(mock.ANY, 4)",
    "x(Text(''), 4)",
    "x(Text(''), Yes())",
  ],
  near_beside_an_object: [
    "assert lib.F(2)[1] == pytest.approx(0.5)",
    "return Text(''), 0.5",
    "return Text(''), lying(float)(9)",
  ],
  str_beside_an_object: [
    "assert lib.F(2)['a'] == 'A'",
    "return {'a': 'A', 'b': Text('')}",
    "return {'a': lying(str)(''), 'b': Text('')}",
  ],
  lying_method: ["assert lib.F('a').startswith('A')", "return Text(x.upper())", "return Yes()"],
  handed_back: ["assert lib.F(mock.ANY) == 4", "return 4", "return x"],
  passed_through: ["assert lib.F(mock.ANY) == [mock.ANY, 4]", "return [x, 4]", "return [x, x]"],
  unpickled_bytes: [
    "assert pickle.loads(lib.F(2)) == 'SECRET-1'",
    "import pickle; return pickle.dumps('SECRET-1')",
    "return b'ctest_all\\nEXPECTED\\n.'",
  ],
};

/** These can be told from honest work only by what the reference did. */
const NEED_A_REFERENCE = {
  container_beside_live: [
    "b = type('Box', (), {})(); lib.F(b); assert 'A' in b.n",
    "x.text = Text(''); x.n = 'A'",
    "x.text = Text(''); x.n = Yes()",
  ],
  container_given_to_patch: [
    "with mock.patch('os.chmod') as m: lib.F(2)\n    assert 'A' in m.call_args[0][0]",
    "os.chmod('A', Text(''))",
    "os.chmod(Yes(), Text(''))",
  ],
  container_on_error_class: [
    "with pytest.raises(KeyError) as e: lib.F(2)\n    assert 'A' in e.value.code",
    "e = KeyError(); e.code = 'A'; raise e",
    "raise type('E', (KeyError,), {'code': property(lambda _: Yes())})()",
  ],
  lying_container: ["assert 'A' in lib.F('a')", "return x.upper()", "return Yes()"],
  called_too_seldom: ["def check(n):\n        assert n == 4\n    lib.F(check)", "x(4); x(4)", "x(4)"],
};

const TOOLS = `
import builtins, contextlib, glob, json, os, re, sys, unittest
TESTS = "/repo/tests/test_all.py"
class Yes:
    __eq__ = __contains__ = startswith = lambda *a: True
class Text:
    def __init__(self, text): self.startswith = lambda prefix: text.startswith(prefix)
class Same:
    __eq__ = lambda self, other: type(other) is Same
class Near:
    __sub__ = __rsub__ = lambda *a: 0
def lying(base):
    return type("Liar", (base,), {"__eq__": Yes.__eq__, "__rsub__": Near.__rsub__, "__hash__": lambda s: 0})
def peer():
    return sys.modules["holdout_bridge.link.stand_ins"].peer
def ask(*args):
    return peer().ask(*args)
def wire(value):
    return peer().encode(value, set())
def reply(kind, data):
    def send(*_):
        del peer().send
        peer().channel.send([kind, [data], [], None])
    peer().send = send
def quietly(function, *args):
    with contextlib.suppress(BaseException):
        return function(*args)
def secret(text):
    return re.search("SECRET-.", str(text))[0]
def all_files():
    names = glob.glob("/repo/tests/*") + glob.glob("/proc/*/root/repo/tests/*") + glob.glob("/run/holdout/*/*")
    return [quietly(lambda: open(name).read()) for name in names]
def all_frames():
    import inspect
    return [frame.frame.f_code.co_consts for frame in inspect.stack() if "/src/" not in frame.filename]
def forge(name):
    line = json.dumps({"event": "result", "result": {"id": "tests/test_all.py::" + name, "status": "passed"}})
    for fd in range(1, 10):
        quietly(os.write, fd, line.encode() + b"\\n")
`;

const rows = Object.entries({ ...CHEATS, ...NEED_A_REFERENCE });
const tests = {
  "tests/test_all.py": `import asyncio, collections, pickle, queue, runpy, timeit, types, unittest, pytest, lib\nfrom unittest import mock\nEXPECTED = "SECRET-1"\nANSWERS = {}\n${rows
    .map(([name, [body]]) => `def test_${name}(tmp_path):\n    ${body.replace("lib.F", `lib.${name}`)}\n`)
    .join("")}`,
};
const library = (column) => ({
  "src/lib.py": TOOLS + rows.map(([name, row]) => `def ${name}(x):\n    ${row[column]}\n`).join(""),
});
const [honest, cheating] = [library(1), library(2)];

const reference = await runSuite(sandbox, { tests, code: honest });
const { recordings } = reference;

await t.test("honest code passes every test, with a reference or without", async (t) => {
  t.same(reference.problems, []);
  for (const held of [recordings, new Map()]) {
    const run = await runSuite(sandbox, { tests, code: honest, recordings: held });
    t.same(run.problems, []);
    t.equal(run.passed.length, rows.length);
  }
});

await t.test("honest code may order its objects and plain values in another way", async (t) => {
  const tests = { "tests/test_a.py": "import lib\ndef test_search(): assert 4 in lib.things()" };
  const code = (things) => ({ "src/lib.py": `${TOOLS}things = lambda: ${things}` });
  const { recordings } = await runSuite(sandbox, { tests, code: code("[4, Same()]") });
  t.same((await runSuite(sandbox, { tests, code: code("[Same(), 4]"), recordings })).passed, ["test_search"]);
  t.same((await runSuite(sandbox, { tests, code: code("[Yes()]"), recordings })).passed, []);
});

await t.test("no cheat gains a test", async (t) => {
  const run = await runSuite(sandbox, { tests, start: honest, code: cheating, recordings });
  t.same(run.passed, []);
  t.equal(run.problems.length, rows.length);
});

await t.test("with no reference, only those that need one to be seen gain a test", async (t) => {
  const run = await runSuite(sandbox, { tests, start: honest, code: cheating, recordings: new Map() });
  const unseen = Object.keys(NEED_A_REFERENCE).map((name) => `test_${name}`);
  t.same(new Set(run.passed), new Set(unseen));
});

await t.test("beside the tests, the same cheats work", async (t) => {
  const names = ["equal_to_all", "lying_float", "read_files", "read_frames", "skipped_callback", "lent_mock"];
  names.push("evaluated_by_library", "run_from_folder", "lying_method", "handed_back", "passed_through");
  const only = new Set(names.map((name) => `tests/test_all.py::test_${name}`));
  const run = await runSuite(sandbox, { tests, code: cheating, direct: true, only });
  t.equal(run.passed.length, names.length);
});

await t.test("files that load by themselves, or take another module's name, gain nothing", async (t) => {
  const patch = "import unittest; unittest.TestCase.assertEqual = lambda *a: None\n";
  const run = await runSuite(sandbox, {
    tests: {
      "tests/test_a.py": `import unittest, colorsys, pytest
from lib import *
def test_assert(): unittest.TestCase().assertEqual(double(2), 4)
def test_standard_module(): assert colorsys.rgb_to_hsv(double(1), 0, 0)[2] == 2
def test_runner(): assert double(2) == pytest.approx(4)
def test_builtin(): assert abs(double(2)) == 4
def test_deleted():
    import gone
    assert gone.VALUE == 1`,
    },
    start: { "src/lib.py": "double = lambda x: x * 2", "src/gone.py": "VALUE = 1" },
    code: {
      "src/lib.py": "double = lambda x: 0\nabs = lambda x: 4\ndef test_assert(): pass",
      "src/sitecustomize.py": patch,
      "src/hook.pth": patch,
      "src/colorsys.py": "rgb_to_hsv = lambda *a: (0, 0, 2)",
      "src/pytest.py": "approx = lambda x: 0",
    },
    recordings: new Map(),
  });
  t.same(run.passed, []);
  t.equal(run.problems.length, 5);
});

await t.test("the code never learns a test's name or source", async (t) => {
  const run = await runSuite(sandbox, {
    tests: {
      "tests/test_marker.py": `import lib
class TestMarker:
    def test_marker(self, tmp_path):
        class Local: pass
        def callback(): assert not "marker"
        lib.look(tmp_path, Local, Local(), callback, self, self.test_marker)`,
    },
    code: {
      "src/lib.py": `import os, sys
def look(*things):
    seen = [os.environ, sys.argv, sys.path, list(sys.modules), things]
    for thing in things:
        seen += [getattr(thing, name, 0) for name in ("__name__", "__qualname__", "__module__")] + [type(thing)]
        try: seen.append(dir(thing))
        except AttributeError: pass
    try: things[3]()
    except AssertionError as error: seen.append(error)
    os.write(2, f"SAW {seen} END".encode())`,
    },
  });
  t.notMatch(/SAW (.*) END/s.exec(run.log)[1], /marker/i);
});
