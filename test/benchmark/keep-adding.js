/** Adds layers to the project given until it is killed, and prints each one's commit once it is acknowledged. */
import { writeSync } from "node:fs";
import { newLayer, openBenchmark } from "./support.js";

const benchmark = openBenchmark(process.argv[2]);
for (;;) writeSync(1, `${(await benchmark.addLayer(newLayer(crypto.randomUUID()))).commit}\n`);
