/**
 * The first program in the code's sandbox. It reads the list of editable modules and prints their outline.
 * Then it gives each process of the suite that asks a fresh process of the code.
 */
import { type ChildProcess, fork } from "node:child_process";
import { constants, openSync, readFileSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CONNECT_FIFO } from "../places.js";
import { outlineModules } from "./outline.js";
import { serve } from "./serve.js";

const [, program = "", linkDir] = process.argv;

function startSpare(): ChildProcess {
  return fork(program, [], { stdio: ["ignore", 2, 2, "ipc"] }).on("error", () => {});
}

if (linkDir === undefined) {
  process.once("message", (name: string) => {
    process.disconnect();
    Reflect.deleteProperty(process, "send");
    serve(name);
  });
} else {
  let spare = startSpare();
  const outline = await outlineModules(JSON.parse(readFileSync(0, "utf8")));
  const fd = openSync(join(linkDir, CONNECT_FIFO), constants.O_RDWR);
  createInterface(new Socket({ fd, writable: false })).on("line", (name) => {
    spare.send(join(linkDir, name));
    spare = startSpare();
  });
  console.log(JSON.stringify(outline));
}
