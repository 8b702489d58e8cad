/**
 * Real pipes for a command's standard streams. What Node calls a pipe is a socket, and with sockets every
 * program that opens `/dev/stdin` or `/dev/stdout` fails. Node cannot make a pipe, but a shell makes one for
 * each here-document, and both its ends can be opened through `/proc`.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants, openSync } from "node:fs";

export interface Pipe {
  read: number;
  write: number;
}

export type Pipes = Record<"stdin" | "stdout" | "stderr", Pipe>;

const MAKER = `while read -r _; do
exec 3<<END 4<<END 5<<END

END

END

END
read -r _ <&3; read -r _ <&4; read -r _ <&5; echo
done`;

export function pipeMaker(): () => Promise<Pipes> {
  const shell = spawn("/bin/sh", ["-c", MAKER], { stdio: ["pipe", "pipe", "inherit"] });
  shell.once("exit", () => process.exit(1));

  const open = (fd: number): Pipe => ({
    read: openSync(`/proc/${shell.pid}/fd/${fd}`, constants.O_RDONLY),
    write: openSync(`/proc/${shell.pid}/fd/${fd}`, constants.O_WRONLY),
  });
  const make = async (): Promise<Pipes> => {
    shell.stdin.write("\n");
    await once(shell.stdout, "data");
    return { stdin: open(3), stdout: open(4), stderr: open(5) };
  };

  // One set is kept ready. Making the next also has the shell let go of the last.
  let ready = make();
  return () => {
    const taken = ready;
    ready = taken.then(make);
    return taken;
  };
}
