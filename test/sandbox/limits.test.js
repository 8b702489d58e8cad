import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import t from "tap";
import { Stopwatch } from "#server/sandbox/helper/stopwatch.js";
import { markedSleep, startOwner, USERS } from "./owners.js";

const python = (code) => ["python3", "-S", "-c", `import mmap, os, threading, time\n${code}`];

for (const [name, condition, user] of USERS) {
  await t.test(name, condition, async (t) => {
    const { run, scratch } = startOwner(t, { user });

    await t.test("a process that outlives its time is ended, with all that it started", async (t) => {
      const { sleep, count } = markedSleep();
      const command = `trap '' TERM; setsid ${sleep} >/dev/null 2>&1 & ${sleep}`;
      t.has(await run(command, { limits: { timeMs: 200 } }), { outcome: "time", exitCode: null });
      t.has(
        await run(`setsid ${sleep} & echo done`),
        { exitCode: 0, stdout: "done\n" },
        "so is what it leaves behind",
      );
      t.equal(count(), 0);
    });

    await t.test("memory is that of the whole tree, wherever it is kept", async (t) => {
      const hogs = {
        "one process": python("x = b'x' * (200 << 20); time.sleep(20)"),
        "several, each under the limit": python(
          "os.fork(); os.fork(); x = b'x' * (50 << 20); time.sleep(20)",
        ),
        "a shared mapping": python(
          "m = mmap.mmap(-1, 200 << 20)\nfor _ in range(200): m.write(b'x' * 2**20)\ntime.sleep(20)",
        ),
        "a shared mapping whose pages it has dropped": python(`m = mmap.mmap(-1, 200 << 20)
for _ in range(200): m.write(b'x' * 2**20); m.madvise(mmap.MADV_DONTNEED)
time.sleep(20)`),
        "shared mappings that it has all but unmapped": python(`import ctypes
held = [mmap.mmap(-1, 2**20) for _ in range(300)]
for m in held:
  m.write(b'x' * 2**20)
  ctypes.CDLL(None).munmap(ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(m)) + 4096), 2**20 - 4096)
time.sleep(20)`),
        "a shared mapping that its children filled": python(`m = mmap.mmap(-1, 200 << 20)
for at in range(10):
  if os.fork() == 0: m.seek(at * 20 << 20); m.write(b'x' * (20 << 20)); os._exit(0)
  os.wait()
time.sleep(20)`),
        pipes: python("os.fork(); held = [os.pipe() for _ in range(1500)]; time.sleep(20)"),
        "more open files than can be looked through": python(
          "held = [os.dup(0) for _ in range(4000)]; os.fork(); os.fork(); os.fork(); time.sleep(20)",
        ),
        "the queues of a few connections": python(`import socket
server, held = socket.create_server(("127.0.0.1", 0)), []
for _ in range(100):
  held += [socket.create_connection(server.getsockname()), server.accept()]
  held[-2].setblocking(False); held[-2].send(bytes(8 << 20))
time.sleep(20)`),
        sockets: python("import _socket\nheld = [_socket.socketpair() for _ in range(200)]; time.sleep(20)"),
        files: "head -c 50M /dev/zero | tee /dev/shm/a /var/tmp/b >/tmp/c; sleep 20",
      };
      for (const [kind, command] of Object.entries(hogs))
        t.has(await run(command), { outcome: "memory" }, kind);
      const sharing = python("x = b'x' * (60 << 20); os.fork(); os.fork(); time.sleep(0.2)");
      t.has(await run(sharing), { exitCode: 0 }, "pages that processes share count once");
      const sparse = python("m = mmap.mmap(-1, 1 << 30); m.write(b'x' * (20 << 20)); time.sleep(0.2)");
      t.has(await run(sparse), { exitCode: 0 }, "and those that it has only mapped do not count");
    });

    await t.test("a peak counts even if the process ends before the next reading", async (t) => {
      const limits = { memoryMb: 64 };
      const fillTo = (megabytes) =>
        python(`held = [bytes(1).ljust(60 << 10) for _ in range(800)]; time.sleep(0.1)
used = int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]) << 10
last = b'x' * ((${megabytes} << 20) - used); os._exit(3)`);
      for (let count = 0; count < 3; count++) t.has(await run(fillTo(65), { limits }), { outcome: "memory" });
      t.ok((await run(fillTo(65), { limits })).memoryBytes > 64 << 20, "and is reported");
      t.has(
        await run(fillTo(62), { limits }),
        { outcome: "exited", exitCode: 3, log: "" },
        "one below it does not",
      );
      const mapper = python(`len(b'x' * (40 << 20)); time.sleep(0.2)
file = open("/proc/self/exe", "rb")
maps = [mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ) for _ in range(20)]
os._exit(0)`);
      t.has(await run(mapper, { limits }), { exitCode: 0 }, "nor do files that it maps at the last moment");
    });

    await t.test("processes are counted for each sandbox alone", async (t) => {
      const forks = python(`try:
  for count in range(1, 100):
    if os.fork() == 0: time.sleep(60)
except BlockingIOError:
  print(count); time.sleep(0.2)`);
      const both = await Promise.all([1, 2].map(() => run(forks, { limits: { processes: 8 } })));
      t.has(both, [{ stdout: "8\n" }, { stdout: "8\n" }]);
    });

    await t.test("so are open files, for each process", async (t) => {
      t.ok(Number((await run("ulimit -Hn")).stdout) <= 4096);
    });

    await t.test("output is bounded, and only the end of the log is kept", async (t) => {
      t.has(await run("yes"), { outcome: "output" });
      t.has(await run("head -c 1M /dev/zero"), { exitCode: 0 }, "the limit itself is allowed");
      const { log } = await run("seq 100000 >&2");
      t.ok(log.length <= 16_384 && log.endsWith("\n100000\n"));
    });

    await t.test("what an install writes to disk is bounded", async (t) => {
      const fillers = {
        "a file, written quickly": "head -c 3M /dev/zero >big",
        "a file, while it runs on": "head -c 3M /dev/zero >big; sleep 20",
        "empty files": "seq 1000 | xargs touch",
        "a deleted file": "exec 3>big; rm big; head -c 3M /dev/zero >&3; sleep 20",
        "a closed folder": "mkdir closed; chmod 0 closed; sleep 20",
      };
      const install = async (command) =>
        run(command, {
          cwd: "/app",
          mounts: [{ source: await scratch(), target: "/app", writable: true }],
          limits: { diskMb: 2 },
        });
      for (const [kind, command] of Object.entries(fillers))
        t.has(await install(command), { outcome: "disk" }, kind);
      t.match(
        (await install("fallocate -l 3M big")).log,
        /not supported/,
        "space cannot be taken at a stroke",
      );
      t.has(await install("fallocate --posix -l 1M fits"), { exitCode: 0 }, "but can be written");
      t.has(
        await install("head -c 1M /dev/zero >fits; ln -s /usr system"),
        { exitCode: 0 },
        "links are not followed",
      );
    });
  });
}

await t.test("waiting for a core is not the command's time", async (t) => {
  const core = /Cpus_allowed_list:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))[1];
  const onOneCore = (argv) => ["taskset", "-c", core, ...argv];
  const { run } = startOwner(t);
  await run("true");
  const [program, ...args] = onOneCore(["timeout", "60", "sh", "-c", "while :; do :; done"]);
  const rivals = [1, 2, 3].map(() => spawn(program, args, { detached: true, stdio: "ignore" }));
  t.teardown(() => rivals.forEach((rival) => rival.kill()));

  const limits = { timeMs: 750 };
  const work = onOneCore(python("while time.process_time() < 0.3: pass"));
  t.has(await run(work, { limits }), { outcome: "exited", exitCode: 0 });
  t.has(await run(onOneCore(["sleep", "5"]), { limits }), { outcome: "time" }, "sleeping is");
});

await t.test("the stopwatch", async (t) => {
  /** What is left of one second, after one in which each thread ran and waited as given. */
  function leftAfter(threads, { cpuMs, waitedMs }, held = false) {
    let now = 0;
    const stopwatch = new Stopwatch(1000, () => now);
    for (now = 100; now <= 1000; now += 100) {
      const each = Array.from({ length: threads }, (_, id) => ({ id, waitedMs: (waitedMs * now) / 1000 }));
      stopwatch.read([{ cpuMs: (threads * cpuMs * now) / 1000, threads: each }], held);
    }
    return stopwatch.leftMs;
  }
  t.equal(leftAfter(1, { cpuMs: 1000, waitedMs: 0 }), 0, "charges work");
  t.equal(leftAfter(1, { cpuMs: 250, waitedMs: 750 }), 750, "forgives a busy host");
  t.equal(
    leftAfter(20, { cpuMs: 100, waitedMs: 900 }),
    0,
    "does not forgive threads that crowd each other out",
  );
  t.equal(leftAfter(1, { cpuMs: 0, waitedMs: 0 }, true), 1000, "stands still while we hold the output back");
});
