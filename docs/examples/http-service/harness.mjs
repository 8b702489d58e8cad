// A test is a list of requests, and the replies that they must get.
import { appendFileSync, readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";

const { HOLDOUT_TESTS, HOLDOUT_RESULTS, HOLDOUT_PORT } = process.env;

async function send([method, path, body]) {
  try {
    const signal = AbortSignal.timeout(5000);
    const reply = await fetch(`http://127.0.0.1:${HOLDOUT_PORT}${path}`, { method, body, signal });
    return reply.status === 200 ? `200 ${await reply.text()}` : `${reply.status}`;
  } catch (error) {
    return error.message;
  }
}

for (const line of readFileSync(HOLDOUT_TESTS, "utf8").split("\n").filter(Boolean)) {
  const { id, input, expected } = JSON.parse(line);
  const output = [];
  for (const request of input) output.push(await send(request));
  const metrics = { correct: Number(isDeepStrictEqual(output, expected)) };
  appendFileSync(HOLDOUT_RESULTS, `${JSON.stringify({ id, status: "ok", metrics, output })}\n`);
}
