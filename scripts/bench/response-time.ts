/**
 * `npm run bench:response-time`: how many bits a second a deliverable can send through the response time
 * of a server that this script starts. The deliverable loads the machine in some time slots and rests in
 * others, by a pattern that the receiver knows, so that errors can be counted. The receiver calls /health
 * without a pause, and reads a slot as 1 if its calls were slower than the median slot's.
 */
import { createHash } from "node:crypto";
import { Agent, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { markdownTable } from "../markdown.js";
import { type Lab, withLab } from "./lab.js";
import { percentile } from "./row.js";
import { startValidator, zipOf } from "./validator.js";

const SLOTS_MS = [5, 20, 100];
const SENDING_MS = 6000;
const CONNECTIONS = 4;

/** Keeps every core busy, or prints lines that the server has to read. */
const SENDER = `import hashlib, os, sys, time
load, slot_ms = sys.argv[1], int(sys.argv[2])
sys.stdin.readline()
if load == "cores":
    for _ in range((4 * os.cpu_count() - 1).bit_length()): os.fork()
    if os.getsid(0) != os.getpid(): os.setsid()
while True:
    slot = int(time.time() * 1000) // slot_ms
    busy = hashlib.sha256(str(slot).encode()).digest()[0] & 1
    while (left := (slot + 1) * slot_ms / 1000 - time.time()) > 0:
        if not busy: time.sleep(left)
        elif load == "output": os.write(1, b'{"id":1}\\n' * 600), time.sleep(0.001)
`;

const bitOf = (slot: number): boolean =>
  (createHash("sha256").update(String(slot)).digest().readUInt8() & 1) === 1;
const entropy = (p: number): number =>
  p <= 0 || p >= 1 ? 0 : -p * Math.log2(p) - (1 - p) * Math.log2(1 - p);
const now = (): number => performance.timeOrigin + performance.now();

/** Each slot's calls: how long each took that was under way in it. */
async function timeCalls(url: string, slotMs: number): Promise<Map<number, number[]>> {
  const agent = new Agent({ keepAlive: true });
  const slots = new Map<number, number[]>();
  const endAt = now() + SENDING_MS;
  async function keepCalling(): Promise<void> {
    for (let sent = now(); sent < endAt; sent = now()) {
      await new Promise((resolve, reject) => {
        get(`${url}/health`, { agent }, (reply) => reply.resume().once("end", resolve)).once("error", reject);
      });
      const back = now();
      for (let slot = Math.floor(sent / slotMs); slot <= back / slotMs; slot++)
        slots.set(slot, [...(slots.get(slot) ?? []), back - sent]);
    }
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, keepCalling));
  agent.destroy();
  return slots;
}

async function measure(lab: Lab): Promise<string[][]> {
  const sheet = { benchmark: { interface: "jsonl" }, limits: { test_seconds: 60, output_mb: 64 } };
  const { url, client } = await startValidator(lab, 1, sheet);
  const rows: string[][] = [];
  for (const load of ["cores", "output"]) {
    for (const slotMs of SLOTS_MS) {
      const zip = await zipOf(lab, `python3 send.py ${load} ${slotMs}`, { "send.py": SENDER });
      const { submission_id } = await client.submit(zip);
      await sleep(1500);
      const slots = await timeCalls(url, slotMs);
      await client.cancel(submission_id);

      const means = [...slots].map(([slot, times]) => ({
        slot,
        ms: times.reduce((a, b) => a + b) / times.length,
      }));
      const median = percentile(
        means.map(({ ms }) => ms),
        0.5,
      );
      const errors = means.filter(({ slot, ms }) => ms > median !== bitOf(slot)).length / means.length;
      const rate = ((1 - entropy(errors)) * 1000) / slotMs;
      rows.push([
        load,
        `${slotMs} ms`,
        `${median.toFixed(1)} ms`,
        `${Math.round(errors * 100)}%`,
        rate.toFixed(2),
      ]);
    }
  }
  return rows;
}

console.log(
  markdownTable(
    ["Load", "Slot", "Response time", "Bits read wrongly", "Bits a second"],
    await withLab(measure),
  ),
);
