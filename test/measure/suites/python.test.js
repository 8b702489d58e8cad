import fc from "fast-check";
import t from "tap";
import { startSandbox } from "../../support/measuring.js";
import { runSuite } from "./python-suite.js";

const sandbox = startSandbox(t);

const code = {
  "src/lib/__init__.py": `import asyncio, collections, datetime, enum, logging, os, platform, threading, warnings
from . import parts
Point = collections.namedtuple("Point", "x y")
class Color(enum.Enum):
    RED = 1
class Refused(ValueError):
    code = 7
class Shape:
    def __init__(self, size): self.size = size
    def area(self): return self.size
    def twice(self): return 2 * self.area()
    def __eq__(self, other): return self.size == other.size
def same(value): return value
def refuse(): raise Refused("no") from KeyError(1)
def surroundings(): return os.environ.get("MODE"), platform.system(), parts.name(), os.getcwd()
def today(): return datetime.date.today()
def speak():
    print("said")
    logging.getLogger("lib").info("logged %d", 1)
    warnings.warn("warned", DeprecationWarning)
def in_thread(callback):
    thread = threading.Thread(target=callback, args=[1])
    thread.start()
    thread.join()
async def later(function): return await function() + 1
`,
  "src/lib/parts.py": "def name(): return 'real'",
};

const tests = {
  "tests/test_lib.py": `import asyncio, copy, datetime, decimal, io, logging, pathlib, pickle, freezegun, pytest, lib
from unittest import mock
@pytest.mark.parametrize("value", [2**80, b"\\xff", {1: (2, {3})}, decimal.Decimal("1.0"), pathlib.Path("a"), lib.Color.RED])
def test_values(value): assert lib.same(value) == value and type(lib.same(value)) is type(value)
def test_identity():
    for value in ([], io.StringIO(), object(), len): assert lib.same(value) is value
def test_named_tuple(): assert lib.Point(1, 2) == (1, 2) and lib.Point(1, 2).y == 2
def test_objects(): assert pickle.loads(pickle.dumps(lib.Shape(1))) == copy.deepcopy(lib.Shape(1))
class Dot(lib.Shape):
    def area(self): return 0
def test_subclass():
    assert lib.same(Dot.area) is Dot.area and Dot(1).twice() == 0
    class Square(lib.Shape):
        def area(self): return super().area() ** 2
    assert Square(3).twice() == 18 and isinstance(Square(3), lib.Shape)
def test_exception():
    with pytest.raises(ValueError, match="^no$") as caught: lib.refuse()
    assert (caught.type, caught.value.code, type(caught.value.__cause__)) == (lib.Refused, 7, KeyError)
def test_patches(monkeypatch, tmp_path):
    monkeypatch.setenv("MODE", "on")
    monkeypatch.chdir(tmp_path)
    with mock.patch("platform.system", return_value="Plan 9"), mock.patch("lib.parts.name", lambda: "fake"):
        assert lib.surroundings() == ("on", "Plan 9", "fake", str(tmp_path))
    assert lib.surroundings()[1:3] == ("Linux", "real")
@freezegun.freeze_time("2001-02-03")
def test_frozen_time(): assert lib.today() == datetime.date(2001, 2, 3)
def test_output(capsys, caplog):
    caplog.set_level(logging.INFO)
    with pytest.warns(DeprecationWarning, match="warned"): lib.speak()
    assert (capsys.readouterr().out, caplog.messages) == ("said\\n", ["logged 1"])
def test_thread():
    seen = []
    lib.in_thread(seen.append)
    assert seen == [1]
def test_async():
    async def one(): return 1
    assert asyncio.run(lib.later(one)) == 2
`,
};

await t.test("an unchanged suite gives the same results beside the code and apart from it", async (t) => {
  const direct = await runSuite(sandbox, { tests, code, direct: true });
  const apart = await runSuite(sandbox, { tests, code });
  t.equal(direct.passed.length, 16);
  t.same(apart.problems, []);
  t.same(apart.statuses, direct.statuses);
  t.equal(apart.results.test_objects.comparesObjects, true);
  t.equal(apart.results.test_named_tuple.comparesObjects, false);

  const only = new Set([...apart.recordings.keys()].slice(3));
  const held = await runSuite(sandbox, { tests, code, only, recordings: apart.recordings });
  t.same(held.passed, direct.passed.slice(3), "a recording holds whichever other tests run");
});

await t.test("a mock is made from a spec without asking for its special methods", async (t) => {
  const { passed } = await runSuite(sandbox, {
    code: {
      "src/lib.py": `asked = []
class Box:
    def __getattribute__(self, name): asked.append(name); return super().__getattribute__(name)
    def __len__(self): return 1
    def size(self): return 1`,
    },
    tests: {
      "tests/test_lib.py": `import lib
from unittest import mock
def test_spec():
    box = mock.MagicMock(spec=lib.Box())
    assert len(box) == 0 and box.size() and not hasattr(box, "weight")
    assert "size" in lib.asked and "__len__" not in lib.asked`,
    },
  });
  t.same(passed, ["test_spec"]);
});

for (const [framework, direct] of [
  ["pytest", true],
  ["unittest", false],
]) {
  await t.test(`a hang or crash fails its own test only (${framework}, direct: ${direct})`, async (t) => {
    const run = await runSuite(sandbox, {
      framework,
      direct,
      seconds: 2,
      code: { "src/lib.py": "import os, time\ncrash = lambda: os._exit(0)\nhang = lambda: time.sleep(99)" },
      tests: {
        "tests/test_broken.py": "import no_such_module",
        "tests/test_dying.py": "import lib; lib.crash()",
        "tests/test_lib.py": `import unittest, lib
class Case(unittest.TestCase):
    def test_a(self): lib.crash()
    def test_b(self): lib.hang()
    def test_c(self): self.assertTrue(callable(lib.hang))
    def test_d(self): self.skipTest("not today")
    def test_e(self): self.assertIsNone(lib.hang)`,
      },
    });
    t.same(run.statuses, {
      "Case::test_a": "crash",
      "Case::test_b": "time",
      "Case::test_c": "passed",
      "Case::test_d": "skipped",
      "Case::test_e": "failed",
    });
    t.match(run.log, /no_such_module/);
    t.match(run.log, /test_dying.py did not load/);
  });
}

await t.test(
  "whatever the code's side sends, the suite's builds only what is listed, and goes on",
  async (t) => {
    const tags = [
      "value",
      "container",
      "yours",
      "class",
      "error",
      "object",
      "module",
      "coroutine",
      "as",
      "raised",
    ];
    const names = fc.constantFrom(
      "builtins.tuple",
      "builtins.int",
      "builtins.eval",
      "os.system",
      "subprocess.Popen",
      "list",
      "dict",
      "datetime.date",
      "re.Pattern",
      "builtins.KeyError",
      "unittest.case.SkipTest",
      "defaultdict",
    );
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.integer({ min: -9, max: 9 }),
        names,
        fc.jsonValue({ maxDepth: 1 }),
        tie("tagged"),
      ),
      tagged: fc
        .tuple(fc.constantFrom(...tags, "named", "pickled"), fc.array(tie("value"), { maxLength: 4 }))
        .map(([tag, parts]) => [tag, ...parts]),
    }));
    const messages = fc.sample(fc.tuple(fc.constantFrom("return", "raise"), value), {
      seed: 15,
      numRuns: 1500,
    });
    const run = await runSuite(sandbox, {
      code: {
        "src/messages.json": JSON.stringify(messages),
        "src/lib.py": `import json, sys
peer = sys.modules["holdout_bridge.link.stand_ins"].peer
messages = json.load(open("/repo/src/messages.json"))
def next_message():
    kind, value = messages.pop()
    def send(*_):
        del peer.send
        peer.channel.send([kind, [value], [], None])
    peer.send = send
def left(): return len(messages)`,
      },
      tests: {
        "tests/test_fuzz.py": `import lib
def test_decoder():
    for _ in range(1500):
        try: value = lib.next_message()
        except BaseException as error: value = error
        cls = value if type(value) is type else type(value)
        assert cls.__module__.startswith(("builtins", "collections", "datetime", "re", "holdout_bridge"))
        assert cls.__name__ != "builtin_function_or_method"
    raise RuntimeError("left: %d" % lib.left())
def test_next(): assert lib.left() == 0
def test_raises(): lib.next_message()`,
      },
    });
    t.match(run.results.test_decoder.message, /makes no sense.*left: 0/s);
    t.match(run.results.test_raises.message, "IndexError");
    t.notMatch(run.results.test_raises.message, "peer.py", "a failure shows no frame of the bridge");
    t.equal(run.statuses.test_next, "passed");
  },
);
