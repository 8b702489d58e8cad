import { join } from "node:path";
import { HOLDOUT, type Lab } from "../lab.js";
import { queryCaller } from "../mcp-caller.js";
import { percentile, type Row, type Trial, timed, timesItsRate, timesItsTime, underMs } from "../row.js";
import { CAPITALS, init, projectFolder, serve, startValidator, usage, zipOf } from "../validator.js";
import { JSONL, pythonZip } from "./measuring.js";

const CALLS = 8000;
const CONNECTIONS = 16;
const BUSY_REVIEWS = 3;
const QUERY_EVERY_MS = 10;

function manyQueries(url: string, token: string): Trial {
  const query = queryCaller(url, token);
  async function oneAfterAnother(): Promise<void> {
    for (let call = 0; call < CALLS / CONNECTIONS; call++) await query();
  }
  return () => timed(() => Promise.all(Array.from({ length: CONNECTIONS }, oneAfterAnother)));
}

const writeGigabyte = (lab: Lab, cwd: string): Promise<string> =>
  lab.run(["sh", "-c", "head -c 1G /dev/urandom > data.bin; sync data.bin"], { cwd });

async function gigabyteZip(lab: Lab): Promise<string> {
  const cwd = lab.folder({ "USAGE.md": usage("python3 main.py"), "main.py": CAPITALS.jsonl });
  await writeGigabyte(lab, cwd);
  const store =
    "import zipfile\nwith zipfile.ZipFile('large.zip', 'w') as z: [z.write(n) for n in ('USAGE.md', 'main.py', 'data.bin')]";
  await lab.run(["python3", "-c", store], { cwd });
  await lab.run(["sync", "large.zip"], { cwd });
  return join(cwd, "large.zip");
}

export const serviceRows: Row[] = [
  {
    name: "query",
    work: "8,000 calls of query over MCP, authenticated",
    baseline: "the SDK's stateless pattern, a trivial tool",
    target: timesItsRate(2),
    async prepare(lab) {
      const { url, worker_token, review } = await startValidator(lab, 3);
      await review(await zipOf(lab, CAPITALS.shell));
      const sdk = await lab.start(
        [process.execPath, join(import.meta.dirname, "../sdk-server.js")],
        /at (\S+)\n/,
      );
      return { ours: manyQueries(url, worker_token), baseline: manyQueries(sdk.found, worker_token) };
    },
  },
  {
    name: "query-busy",
    work: "p99 of query during 100,000-test reviews and a 1 GB upload",
    target: underMs(50),
    rounds: 1,
    async prepare(lab) {
      const [small, large] = [await pythonZip(lab, "jsonl"), await gigabyteZip(lab)];
      const { url, worker_token, review, peakMb } = await startValidator(lab, 100_000, JSONL);
      const query = queryCaller(url, worker_token);
      async function ours(): Promise<number> {
        await Promise.all(Array.from({ length: CONNECTIONS }, query)); // as clients that are already connected
        // Sent on a schedule, so that a stall delays as many calls as it would in real use.
        const calls: Promise<number>[] = [];
        const timer = setInterval(() => calls.push(timed(query).catch(() => Infinity)), QUERY_EVERY_MS);
        async function reviewMeanwhile(): Promise<number> {
          for (let round = 0; round < BUSY_REVIEWS; round++) await review(small);
          return calls.length;
        }
        const [duringBoth] = await Promise.all([reviewMeanwhile(), review(large)]).finally(() =>
          clearInterval(timer),
        );
        // The upload may outlast the reviews, and its quieter end must not hide their worst moments.
        const times = await Promise.all(calls);
        return Math.max(percentile(times.slice(0, duringBoth), 0.99), percentile(times, 0.99));
      }
      return { ours, peakMb };
    },
  },
  {
    name: "gigabyte",
    work: "a 1 GB asset downloaded, and a 1 GB deliverable uploaded and reviewed",
    baseline: "sha256sum of both, and unzip",
    mostMb: 300,
    rounds: 1,
    async prepare(lab) {
      const dir = projectFolder(lab, 20, { ...JSONL, assets: ["data.bin"] });
      await writeGigabyte(lab, dir);
      const zip = await gigabyteZip(lab);
      const { client, worker_token, review, peakMb } = await serve(lab, await init(lab, dir));
      const [asset] = (await client.task()).assets;
      const download = [
        "curl",
        "-fsS",
        "-o",
        "/dev/null",
        "-H",
        `Authorization: Bearer ${worker_token}`,
        String(asset?.url),
      ];
      const bare = ["sh", "-ec", 'sha256sum "$0" "$1"; unzip -q "$1"', join(dir, "data.bin"), zip];
      return {
        ours: async () => (await timed(() => lab.run(download))) + (await review(zip)),
        baseline: () => timed(() => lab.run(bare, { cwd: lab.folder() })),
        peakMb,
      };
    },
  },
  {
    name: "status",
    work: "holdout status",
    baseline: "node -e 0",
    target: timesItsTime(5),
    async prepare(lab) {
      const { url, worker_token, review } = await startValidator(lab, 3);
      await review(await zipOf(lab, CAPITALS.shell));
      const env = { HOLDOUT_URL: url, HOLDOUT_TOKEN: worker_token };
      return {
        ours: () => timed(() => lab.run([...HOLDOUT, "status"], { env })),
        baseline: () => timed(() => lab.run([process.execPath, "-e", "0"])),
      };
    },
  },
];
