/** Signed results, and the public key that verifies them. */
import { z } from "zod";
import { signingKey } from "../../contest/signing-key.js";
import { reviewRunId } from "../../review/runs.js";
import { submissionId } from "../../submissions/schemas.js";
import { SECOND_MS } from "../../support/clock.js";
import { Refusal } from "../../support/refusal.js";
import { type Needing, operation } from "../context.js";

const NEEDS = [
  "home",
  "clock",
  "project",
  "taskName",
  "submissions",
  "benchmark",
  "engine",
  "contest",
  "standings",
] as const;

const attestation = () => import("../../contest/attestation.js");

async function attest(context: Needing<(typeof NEEDS)[number]>, { id }: { id: string }) {
  const { home, clock, project, taskName, submissions, benchmark, engine, caller } = context;
  const submission = submissions.get(id, caller.kind === "worker" ? caller.name : undefined);
  const { verdict, voided, status, revision = 1 } = submission;
  if (!verdict || voided) {
    throw new Refusal(
      "wrong_state",
      `Submission ${id} has no result to sign: ${voided ? "the owner has voided it" : `it is ${status}`}.`,
      "Name a submission whose published result stands.",
    );
  }
  // A worker learns its private figures only from the published standings.
  const maySeeFinal = caller.kind === "owner" || context.contest.isPublished();
  const rows = maySeeFinal ? context.standings().standings : [];
  const final = rows.find((row) => row.submission_id === id);
  const { Claims, sign } = await attestation();
  const claims = Claims.parse({
    ...submission,
    private: final?.private,
    private_score: final?.private_score,
    iss: home.name,
    iat: Math.floor(clock() / SECOND_MS),
    task: home.collection ? taskName : project.sheet.name,
    task_sha256: engine.journal.find(reviewRunId(id))?.task_sha256 ?? undefined,
    revision,
    terms_sha256: await benchmark.termsDigest(revision),
  });
  return { attestation: await sign(claims, signingKey(home.db)) };
}

const attestFor = <const Name extends string>(name: Name, access: "worker" | "owner", url: string) =>
  operation({
    name,
    summary: "Get a published result as a signed JWS, which anyone can verify offline.",
    access,
    http: [{ method: "GET", url }],
    needs: NEEDS,
    input: z.strictObject({ id: submissionId }),
    output: z.object({ attestation: z.string().describe("A compact JWS.") }),
    run: attest,
  });

const publicKeys = operation({
  name: "public_keys",
  summary: "Get the public key that signed results are verified with, as a JSON Web Key Set.",
  http: [{ method: "GET", url: "/.well-known/jwks.json" }],
  needs: ["home"],
  input: z.object({}),
  output: z.object({ keys: z.array(z.record(z.string(), z.string())) }),
  run: async ({ home }) => ({
    keys: [(await (await attestation()).publicKeyOf(signingKey(home.db))) as Record<string, string>],
  }),
});

export const attestOperations = [
  attestFor("attest", "worker", "/v1/submissions/:id/attestation"),
  attestFor("attest_any", "owner", "/v1/admin/submissions/:id/attestation"),
  publicKeys,
];
