/** One process of the suite: which file and tests it is running, and its connection to the code. */
import fs from "node:fs";
import { dirname } from "node:path";
import { createBuiltIns, isReference, type Realm } from "../bridge/built-ins.js";
import type { Alias } from "../places.js";
import { type Connection, connect } from "./connection.js";
import { followImports } from "./dependencies.js";
import { refuseEvaluation, refuseImportsFrom } from "./evaluation.js";
import { plan, write } from "./journal.js";
import { createLedgerWriter, type LedgerWriter } from "./ledgers.js";
import { guardPowerfulModules, watchSurroundings } from "./spies.js";

const MOCK_CALL =
  /\b(?:jest|vi|vitest)\s*\.(mock|doMock|setMock|unstable_mockModule)\(\s*(?:import\(\s*)?["'`]([^"'`\n]+)["'`]/g;

const { readFileSync, realpathSync } = fs;
const [kill, exit] = [process.kill.bind(process), process.exit.bind(process)];
const [, program = ""] = process.argv;
/** Whether a test started this process, as opposed to the runner. */
const isSubprocess = !program.includes("/node_modules/") && !plan.files.includes(program);

/** A call such as `jest.mock("./db")` in a file of the suite. */
export interface MockCall {
  method: string;
  specifier: string;
  from: string;
  /** Which module the code says that it is. */
  resolved?: unknown;
}

/** What a runner with a module system of its own tells us about it. */
export interface ModuleSystem {
  aliases: Alias[];
  /** The files in which to look for mocks. */
  files: string[];
  mockOf(call: MockCall): unknown;
}

const running = new Map<string, LedgerWriter>();
const outside = new Map<string | undefined, LedgerWriter>();
/** The exports of stand-in modules, on which a test may put a spy. */
let namespaces: { file: string; exports: Record<string, unknown>; keys: string[]; values: unknown[] }[] = [];
let currentFile: string | undefined;
let system: ModuleSystem | undefined;
let mocks: MockCall[] = [];
let prepared: ReturnType<typeof prepare> | undefined;
let connection: Connection | undefined;
const loaded = new Set<string>();

function outsideWriter(file: string | undefined): LedgerWriter {
  const writer = outside.get(file) ?? createLedgerWriter(false);
  outside.set(file, writer);
  return writer;
}

const writers = (): LedgerWriter[] =>
  running.size > 0 ? [...running.values()] : [outsideWriter(currentFile)];

function prepare(realm: Realm) {
  if (plan.bridge) refuseEvaluation(realm, plan.repoDir, plan.bridge.sharedDir);
  if (plan.bridge) for (const { env } of [process, realm.process]) env.TMPDIR = plan.bridge.sharedDir;
  return { realm, builtIns: createBuiltIns(realm), surroundings: watchSurroundings(realm, isSubprocess) };
}

function forwardChanges(): void {
  const { request } = connection as Connection;
  prepared?.surroundings.forwardChanges((...change) => request("patch", ...change));
  for (const { file, exports, keys, values } of namespaces) {
    for (let at = 0; at < keys.length; at++) {
      const value = exports[keys[at] as string];
      if (value === values[at] || typeof value !== "function") continue;
      values[at] = value;
      request("replaceExport", file, keys[at], value);
    }
  }
}

function connectionFor(realm: Realm): Connection {
  if (connection) return connection;
  prepared ??= prepare(realm);
  connection = connect({
    ...prepared,
    linkDir: plan.bridge?.linkDir ?? "",
    writers,
    beforeCall: forwardChanges,
    mock: (index) => mocks[index] && system?.mockOf(mocks[index]),
    onExit(code, isNow) {
      if (isSubprocess) process.exitCode = code;
      if (isSubprocess && isNow) exit();
      if (isNow)
        for (const writer of writers()) writer.fail("The code under test called process.exit.", "crash");
    },
    onLost() {
      if (!isSubprocess) write({ type: "lost" });
      kill(process.pid, "SIGKILL");
      throw new Error("The code under test has crashed.");
    },
  });
  connection.request("configure", system?.aliases ?? [], !system);
  for (const [index, call] of mocks.entries())
    call.resolved = connection.request("mock", index, call.specifier, dirname(call.from));
  return connection;
}

/** What a stand-in module calls. `namespace` is its own exports, where a test can change them. */
export function load(
  realm: Realm,
  file: string,
  isEsm: boolean,
  namespace?: Record<string, unknown>,
): unknown {
  const { request, codec, queueTick } = connectionFor(realm);
  // Without a runner's own module system, a second load means that a test emptied `require.cache`.
  if (!system && loaded.has(file)) request("forget", file);
  loaded.add(file);
  forwardChanges();
  queueTick();
  const exports = request(
    "load",
    file,
    isEsm,
    isSubprocess && program !== "" && realpathSync(program) === file,
  );
  outsideWriter(undefined).note(codec, `exports:${file}`, exports);
  codec.keep(exports);
  request("keep", exports);
  if (namespace && isReference(exports)) {
    const keys = Object.keys(exports);
    namespaces.push({ file, exports: namespace, keys, values: keys.map((key) => Reflect.get(exports, key)) });
  }
  return exports;
}

export function mockCalls(realm: Realm): MockCall[] {
  if (mocks.length > 0) connectionFor(realm);
  return mocks;
}

export function resetModules(): void {
  namespaces = [];
  connection?.request("forget");
}

/** Call it before any of the file's own code runs. */
export function beginFile(file: string, realm: Realm = globalThis, modules?: ModuleSystem): void {
  write({ type: "file", file });
  currentFile = file;
  if (!plan.bridge) return;
  prepared ??= prepare(realm);
  system = modules;
  mocks = (modules?.files ?? []).flatMap((from) =>
    [...readFileSync(from, "utf8").matchAll(MOCK_CALL)].map(([, method = "", specifier = ""]) => ({
      method,
      specifier,
      from,
    })),
  );
}

export function startTest(id: string): void {
  write({ type: "start", ids: [id] });
  if (plan.bridge) running.set(id, createLedgerWriter(true));
}

export function endTest(id: string): void {
  write({ type: "end", ids: [id], ledger: running.get(id)?.ledger });
  running.delete(id);
}

/** Writes what crossed outside any test. It must come before a file is `done`. */
export function flushLedgers(): void {
  for (const [file, { ledger }] of outside) write({ type: "outside", file, ledger });
  outside.clear();
}

/** The next file gets a fresh process of the code, as it gets fresh modules. */
export function disconnect(): void {
  flushLedgers();
  connection?.close();
  [connection, prepared, namespaces] = [undefined, undefined, []];
  running.clear();
}

if (plan.bridge) {
  guardPowerfulModules();
  followImports(() => (currentFile ? [currentFile] : plan.files));
  refuseImportsFrom(plan.bridge.sharedDir);
}
