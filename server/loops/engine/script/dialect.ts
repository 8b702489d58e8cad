/**
 * The workflow dialect. This source runs inside QuickJS, before the script, and its only way out is
 * `host(json)`. The script could tamper with it, so the host believes nothing that it is told.
 *
 * Each branch of a `parallel`, item of a `pipeline` and child loop is a strand that numbers its own
 * calls. Only one promise is settled from outside at a time, and all that follows from it runs before
 * the next, so `strand` always names the code that is running. That is why a call's key does not
 * depend on which calls finished first.
 */
export const DIALECT = String.raw`(host) => {
  const send = (message) => JSON.parse(host(JSON.stringify(message)));
  const describe = (error) => {
    const line = /<input>:(\d+)/.exec(error?.stack ?? "");
    return String(error) + (line ? " (line " + line[1] + ")" : "");
  };

  const forbid = (kind, what) => () => {
    send({ type: "defect", kind, message: "The script uses " + what + ", so a run could not be resumed." });
    throw new Error(what + " is not available");
  };
  const clock = forbid("clock", "the clock");
  Date.now = clock;
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    apply: clock,
    construct: (RealDate, parts) => (parts.length ? new RealDate(...parts) : clock()),
  });
  Math.random = forbid("randomness", "randomness");
  delete globalThis.WeakRef;
  delete globalThis.FinalizationRegistry;

  let strand = { prefix: "", calls: 0, phase: null };
  const turns = [];
  const answers = new Map();
  const nextKey = () => strand.prefix + ++strand.calls;
  const enter = (next) => new Promise((resume) => turns.push(() => { strand = next; resume(); }));

  async function within(prefix, work) {
    await enter({ prefix, calls: 0, phase: strand.phase });
    return work();
  }

  async function rejoin(work) {
    const parent = strand;
    try {
      return await work;
    } finally {
      await enter(parent);
    }
  }

  function parallel(thunks) {
    const key = nextKey();
    const swallow = (error) => {
      send({ type: "notice", kind: "runtime_error", message: describe(error) });
      return null;
    };
    return rejoin(Promise.all(thunks.map((thunk, at) => within(key + "." + (at + 1) + ".", thunk).catch(swallow))));
  }

  const pipeline = (items, ...stages) =>
    parallel(items.map((item, index) => async () => {
      let value = item;
      for (const stage of stages) value = await stage(value, item, index);
      return value;
    }));

  function runLoop(loop, source, args, isChild) {
    function agent(input, { agentType, schema, phase, label } = {}) {
      const key = nextKey();
      const caller = strand;
      send({ type: "call", key, loop, role: agentType, schema, phase: phase ?? strand.phase, label, input });
      if (phase) send({ type: "phase", loop, text: String(phase), quiet: true });
      return new Promise((resume) => answers.set(key, (output) => { strand = caller; resume(output); }));
    }
    function workflow(name, childArgs = {}) {
      const child = send({ type: "child", loop: name, args: childArgs, nested: isChild });
      return rejoin(within(nextKey() + ".", () => runLoop(name, child.source, child.args, true)));
    }
    const phase = (title) => void send({ type: "phase", loop, text: (strand.phase = String(title)) });
    const log = (text) => void send({ type: "log", text: String(text) });

    args.params = new Proxy(args.params, {
      get(params, name) {
        if (typeof name === "string" && !(name in params) && name !== "toJSON" && name !== "then") {
          const message = loop + ' reads the parameter "' + name + '", which its definition does not declare.';
          send({ type: "notice", kind: "undeclared_parameter", message });
        }
        return params[name];
      },
    });
    const body = source.replace(/\bexport(?=\s+const\s+meta\b)/, "");
    const main = (0, eval)('(async (agent, parallel, pipeline, workflow, phase, log, args) => { "use strict"; { ' + body + "\n} })");
    return main(agent, parallel, pipeline, workflow, phase, log, args);
  }

  const commands = {
    async start({ loop, source, args }) {
      try {
        send({ type: "done", output: await runLoop(loop, source, args, false) });
      } catch (error) {
        send({ type: "defect", kind: "runtime_error", message: describe(error) });
      }
    },
    answer({ key, output }) {
      answers.get(key)(output);
      answers.delete(key);
    },
  };
  // An empty command gives the next strand its turn, and says whether there was one.
  return (json) => {
    const { type, ...command } = JSON.parse(json);
    const next = type ? () => commands[type](command) : turns.shift();
    next?.();
    return next ? 1 : 0;
  };
}`;
