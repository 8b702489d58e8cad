/**
 * A running script, which its caller advances step by step: it lists the calls that it wants, and is given
 * their answers one at a time. The engine, replay and `loop check` differ only in where answers come from.
 */
import { z } from "zod";
import { jsonIn } from "../../../support/json.js";
import { messageOf, Refusal } from "../../../support/refusal.js";
import { truncate } from "../../../support/text.js";
import type { Library } from "../../library.js";
import { Fields } from "../../records.js";
import { OutputSchema } from "../../role.js";
import { DIALECT } from "./dialect.js";
import { Spinning, startGuest } from "./guest.js";

export const Defect = z.object({ kind: z.string(), message: z.string() });
export type Defect = z.infer<typeof Defect>;

const optionalText = z.coerce.string().nullable().default(null);

const Call = z.object({
  key: z.string().regex(/^\d+(\.\d+)*$/),
  loop: z.string(),
  role: z.string({ error: "agent() needs { agentType: ROLE }" }),
  schema: OutputSchema.optional(),
  phase: optionalText,
  label: optionalText,
  input: z.unknown().default(null).transform(jsonIfText),
});
export type Call = z.infer<typeof Call>;

const Message = z.discriminatedUnion("type", [
  Call.extend({ type: z.literal("call") }),
  z.object({
    type: z.literal("child"),
    loop: z.string({ error: "workflow() needs a loop's name" }),
    args: Fields,
    nested: z.boolean(),
  }),
  z.object({
    type: z.literal("phase"),
    loop: z.string(),
    text: z.string(),
    quiet: z.boolean().default(false),
  }),
  z.object({ type: z.literal("log"), text: z.string() }),
  Defect.extend({ type: z.literal("notice") }),
  Defect.extend({ type: z.literal("defect") }),
  z.object({ type: z.literal("done"), output: z.unknown().default(null) }),
]);
type Message = z.infer<typeof Message>;

/** What a script reports on its way. A `notice` is a defect that does not stop it. */
export type ScriptEvent = Extract<Message, { type: "child" | "phase" | "log" | "notice" }>;

export type ScriptEnding = { output: unknown; defect?: undefined } | { defect: Defect };

export interface ScriptOptions {
  library: Library;
  loop: string;
  args: Fields;
  params: Fields;
  maxCalls?: number;
  onScriptEvent?: (event: ScriptEvent) => void;
}

const MAX_CALLS = 10_000;

export const STUCK: Defect = {
  kind: "runtime_error",
  message: "The script waits for something that never comes.",
};

export type Script = Awaited<ReturnType<typeof startScript>>;

export async function startScript(options: ScriptOptions) {
  const { library, loop, args, params, maxCalls = MAX_CALLS, onScriptEvent } = options;
  const source = library.text("script", loop);
  const keys = new Set<string>();
  let calls: Call[] = [];
  let ending: ScriptEnding | undefined;

  function fail(kind: string, message: string): void {
    if (!ending?.defect) ending = { defect: { kind, message: truncate(message, 2000) } };
  }

  function accept({ type: _type, ...call }: Call & { type: string }): void {
    if (keys.has(call.key)) return fail("runtime_error", `The script made call ${call.key} twice.`);
    if (keys.size >= maxCalls) return fail("endless", `The script makes over ${maxCalls} calls.`);
    keys.add(call.key);
    calls.push(call);
  }

  function child(name: string, childArgs: Fields, nested: boolean): unknown {
    if (nested)
      return fail("nested_loop", `A child loop calls the loop "${name}". Loops nest one level deep.`);
    const withParams = { ...childArgs, params: library.params(name, childArgs.params) };
    return { source: library.text("script", name), args: withParams };
  }

  function receive(message: Message): unknown {
    if (message.type === "call") return accept(message);
    if (message.type === "defect") return fail(message.kind, message.message);
    if (message.type === "done") return void (ending ??= { output: message.output });
    const reply = message.type === "child" ? child(message.loop, message.args, message.nested) : null;
    onScriptEvent?.(message);
    return reply;
  }

  const guest = await startGuest(DIALECT, (json) => {
    try {
      const message = Message.safeParse(JSON.parse(json));
      if (message.success) return JSON.stringify(receive(message.data) ?? null);
      fail("bad_call", message.error.issues[0]?.message ?? "");
    } catch (error) {
      if (error instanceof Refusal) fail("bad_child_loop", `${error.message} ${error.hint}`);
      else fail("runtime_error", messageOf(error));
    }
    return "null";
  });

  function advance(command: object): void {
    guest.refill();
    try {
      guest.call(JSON.stringify(command));
      while (!ending?.defect && guest.call("{}") > 0);
    } catch (error) {
      if (!(error instanceof Spinning)) return fail("runtime_error", messageOf(error));
      if (ending?.defect?.kind === "endless") return;
      ending = { defect: { kind: "endless", message: "The script spins without calling a role." } };
    }
  }

  advance({ type: "start", loop, source, args: { ...args, params } });
  return {
    /** The calls that it has made since this was last asked. */
    takeCalls(): Call[] {
      const taken = ending?.defect ? [] : calls;
      calls = [];
      return taken;
    },
    answer: (key: string, output: unknown): void => advance({ type: "answer", key, output }),
    ending: (): ScriptEnding | undefined => ending,
    dispose: (): void => guest.dispose(),
  };
}

/** Claude Code's own scripts pass their input as JSON text. */
function jsonIfText(input: unknown): unknown {
  return typeof input === "string" && /^\s*[[{]/.test(input) ? (jsonIn(input) ?? input) : input;
}
