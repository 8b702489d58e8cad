/**
 * The only code that starts untrusted programs.
 *
 *   server ─ helper (unprivileged) ─ launcher ─ bubblewrap ─ sh (sets limits) ─ the command
 *
 * A command has namespaces of its own, a read-only view of the system's programs, the mounts it was given,
 * and no network. Nothing inside is trusted: the helper keeps the time and watches memory and disk from
 * outside, and only bytes on stdout, a log and an exit code come back. If the server dies, the helper ends
 * every sandbox; if the helper dies, the kernel does.
 */

import { memoize } from "../support/memoize.js";
import { codeOf } from "../support/refusal.js";
import { cannotStart, diagnose, diskFull, nodeFails } from "./diagnosis.js";
import { NODE_BIN } from "./host-paths.js";
import { probeRuntimes } from "./probe.js";
import type { Instruction, JobReport, SandboxFault } from "./protocol.js";
import { scratchParent } from "./scratch.js";
import { type SandboxSetup, setUpSandbox } from "./setup.js";
import { createStreams } from "./streams.js";
import type { Command, Running, RunResult, Sandbox, SandboxOptions, WritableImage } from "./types.js";

const CHECK_LIMITS = { timeMs: 30_000, memoryMb: 64, processes: 8 };
const WORKDIR_COPY = "/run/holdout/copy";
/** Done in a sandbox, where hidden paths are covered. */
const COPY_WORKDIR = `for name in * .[!.]*; do [ -e "${WORKDIR_COPY}/$name" ] || cp -a "./$name" ${WORKDIR_COPY}/; done`;
const COPY_LIMITS = { timeMs: 600_000, memoryMb: 256, processes: 8 };
/** Below the kernel's limit for one argument. */
const MAX_COMMAND_BYTES = 100_000;
const UNRUNNABLE = "echo 'The command is too long, or holds a NUL character.' >&2; exit 126";

export function createSandbox(options: SandboxOptions): Sandbox {
  let opening: Promise<SandboxSetup> | undefined;
  let closed = false;
  const image = options.runtime?.image;
  const open = memoize(() => (opening = setUpSandbox(options)));
  const setup = (): Promise<SandboxSetup> => (closed ? Promise.reject(shuttingDown()) : open());

  const errorOf = (fault: SandboxFault): Error => {
    if (closed) return shuttingDown();
    return fault.kind === "disk_full" ? diskFull(fault.path) : diagnose(fault.complaint, options.env);
  };

  function launch(command: Command, input?: string | Uint8Array, onStream?: (report: JobReport) => void) {
    const { limits, mounts = [], logStdout = false, noLinks = false, signal } = command;
    const last = withResolvers<RunResult>();
    const onReport = (report: JobReport): void => {
      if (report.type === "ended") last.resolve({ ...report.ending, stdout: report.stdout });
      else if (report.type === "fault") last.reject(errorOf(report.fault));
      else onStream?.(report);
    };
    const started = setup().then(({ helpers, argsFor }) => {
      signal?.throwIfAborted();
      if (closed) throw shuttingDown();
      const args = argsFor(isRunnable(command) ? command : { ...command, command: UNRUNNABLE });
      const writable = mounts.filter((mount) => mount.writable).map((mount) => mount.source);
      if (command.root) writable.push(command.root.path);
      return helpers.start({ args, limits, writable, logStdout, noLinks, input }, onReport);
    });
    started.catch(last.reject);

    const instruct = (instruction: Instruction): void =>
      void started.then((to) => to(instruction), last.reject);
    const stop = (): void => instruct({ type: "stop" });
    signal?.addEventListener("abort", stop);
    const result = last.promise.finally(() => {
      signal?.removeEventListener("abort", stop);
      signal?.throwIfAborted();
    });
    return { instruct, stop, result };
  }

  const run: Sandbox["run"] = (command) => launch(command, command.input ?? "").result;

  function start(command: Command): Running {
    const streams = createStreams((instruction) => instruct(instruction));
    const { instruct, stop, result } = launch(command, undefined, streams.take);
    const ended = result.finally(streams.finish);
    ended.catch(() => {}); // the caller may be reading stdout, and look here only afterwards
    return {
      stdin: streams.stdin,
      stdout: streams.stdout,
      ended,
      allow: (timeMs) => instruct({ type: "allow", timeMs }),
      extend: (timeMs) => instruct({ type: "extend", timeMs }),
      stop,
    };
  }

  async function copyImage(isOverlay: boolean, layer?: string): Promise<WritableImage> {
    const { rootfs, space } = await setup();
    const { writableImage } = await import("./image/writable.js");
    return writableImage(await space.newFolder(), [rootfs ?? [], layer ?? []].flat(), isOverlay);
  }

  const hasOverlays = memoize(async () => {
    const root = await copyImage(true);
    const trial = run({ command: ["/bin/sh", "-c", ":"], root, limits: { ...CHECK_LIMITS, diskMb: 1 } });
    return trial
      .then(
        () => true,
        () => false,
      )
      .finally(() => root.remove());
  });

  return {
    run,
    writableImage: options.runtime?.image && (async (layer) => copyImage(await hasOverlays(), layer)),
    start,
    scratchParent: scratchParent(options.env),
    async scratch(copyOf) {
      try {
        return await (await setup()).space.newFolder(copyOf);
      } catch (error) {
        throw codeOf(error) === "ENOSPC" ? diskFull(scratchParent(options.env)) : error;
      }
    },
    packImage: image && (async () => (await import("./image/copy.js")).packImage(image, options.env)),
    async addWorkdir(dir) {
      const { workdir } = await setup();
      if (!workdir) return;
      const mounts = [{ source: dir, target: WORKDIR_COPY, writable: true }];
      await run({ command: ["/bin/sh", "-c", COPY_WORKDIR], cwd: workdir, mounts, limits: COPY_LIMITS });
    },
    async check() {
      const { exitCode, log } = await run({
        command: [`${NODE_BIN}/node`, "--version"],
        limits: CHECK_LIMITS,
      });
      if (exitCode !== 0) throw nodeFails(log);
    },
    probe: memoize(() => probeRuntimes(run)),
    async close() {
      closed = true;
      const opened = await opening?.catch(() => undefined);
      await opened?.helpers.close();
      await opened?.space.close();
    },
  };
}

const shuttingDown = (): Error => cannotStart("the service is shutting down.", "Start it again.");

/** A command that the kernel would not take is the deliverable's failure, not ours. */
function isRunnable({ command }: Command): boolean {
  const words = [command].flat();
  return (
    words.length < 4000 && !words.join().includes("\0") && Buffer.byteLength(words.join()) < MAX_COMMAND_BYTES
  );
}

function withResolvers<T>() {
  let resolve!: (value: T) => void;
  let reject!: (reason: unknown) => void;
  const promise = new Promise<T>((...settle) => ([resolve, reject] = settle));
  return { promise, resolve, reject };
}
