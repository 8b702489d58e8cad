import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import t from "tap";
import { createBuiltIns, isHarmless } from "#server/measure/suites/javascript/bridge/built-ins.js";
import { createCodec } from "#server/measure/suites/javascript/bridge/codec.js";

const builtIns = createBuiltIns(globalThis);
const SEEDED = { seed: 15, numRuns: 2000 };

const codecOf = (sign) =>
  createCodec({
    sign,
    realm: globalThis,
    builtIns,
    standIn: () => ({}),
    builtInNamed(name) {
      if (!isHarmless(name)) throw new TypeError("refused");
      return builtIns.valueOf(name);
    },
  });

t.test("data arrives as it was sent", async (t) => {
  const options = { withBigInt: true, withBoxedValues: true, withDate: true, withMap: true, withSet: true };
  const data = fc.anything({
    ...options,
    withNullPrototype: true,
    withSparseArray: true,
    withTypedArray: true,
    withUnicodeString: true,
  });
  const property = fc.property(data, (value) => {
    const [arrived] = codecOf(1).decode(JSON.parse(JSON.stringify(codecOf(-1).encode([value]))));
    // Node.js takes no two invalid dates for equal.
    return (
      isDeepStrictEqual(arrived, value) ||
      !isDeepStrictEqual(structuredClone([value]), structuredClone([value]))
    );
  });
  t.doesNotThrow(() => fc.assert(property, { ...SEEDED, numRuns: 300 }));
});

t.test("no message changes a built-in or a lent object, or yields a way to run code", async (t) => {
  const id = fc.integer({ min: -3, max: 3 });
  const word = fc.constantFrom(
    "__proto__",
    "constructor",
    "prototype",
    "length",
    "0",
    "stack",
    "iterator",
    "(",
    "1e99",
  );
  const builtIn = fc.constantFrom(
    "Object",
    "Object.prototype",
    "Array.prototype",
    "Function",
    "Function.prototype",
    "eval",
    "process",
    "Object.constructor",
    "node:fs",
    "Error.prototype",
  );
  const value = fc.oneof(
    word,
    fc.boolean(),
    fc.tuple(fc.constant("ref"), id),
    fc.tuple(fc.constant("built-in"), builtIn),
    fc.tuple(fc.constantFrom("remote", "symbol"), id, word),
    fc.tuple(fc.constantFrom("number", "bigint", "well-known", "registered"), word),
    fc.jsonValue({ maxDepth: 1 }),
  );
  const values = fc.array(value, { maxLength: 3 });
  const kind = fc.constantFrom(
    "Object",
    "bare",
    "Array",
    "error",
    "Map",
    "Date",
    "RegExp",
    "String",
    "Uint8Array",
    "Function",
    "constructor",
  );
  const message = fc.tuple(values, fc.array(fc.tuple(id, kind, values, values, values), { maxLength: 2 }));

  const lent = new (class Judge {
    verdict = "fail";
  })();
  const guarded = [Object, Object.prototype, Array.prototype, Function.prototype, Error.prototype, lent];
  const stateOf = () =>
    guarded.map((each) => [
      Object.getOwnPropertyDescriptors(each),
      Object.getPrototypeOf(each),
      Object.isFrozen(each),
    ]);
  const before = stateOf();
  let accepted = 0;

  const property = fc.property(fc.array(message, { maxLength: 3 }), (messages) => {
    const codec = codecOf(1);
    codec.encode([lent, { copied: [] }]);
    return messages.every((each) => {
      try {
        const decoded = codec.decode(each);
        accepted += Math.min(1, each[1].length);
        return !decoded.some((found) => [Function, builtIns.valueOf("eval"), process].includes(found));
      } catch (error) {
        return error instanceof Error;
      }
    });
  });
  t.doesNotThrow(() => fc.assert(property, SEEDED));
  t.ok(isDeepStrictEqual(stateOf(), before), "nothing was changed");
  t.ok(accepted > 20, `${accepted} messages with objects in them were well formed`);
});
