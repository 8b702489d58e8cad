/** What the latest `holdout probe` found: whether the benchmark can be gamed, and whether it catches bugs. */
import type { VNode } from "preact";
import { latestFindings, type ProbeFindings } from "../../../setup/probe/findings.js";
import { plural } from "../../../support/text.js";
import type { App } from "../../context.js";
import type { Page } from "../document.js";
import { Patch } from "../figures/text.js";
import { Badge, Card, Facts, figure, Heading, Passed, Prose, Table, timeOf } from "../parts.js";

export const ProbeBadge = ({ ok }: { ok: boolean }): VNode => (
  <Badge state={ok ? "no cheat won" : "a cheat won"} tone={ok ? "good" : "bad"} />
);

export async function probePage({ project, benchmark }: App): Promise<Page> {
  const findings = latestFindings(project);
  const commit = benchmark.blocked() ? undefined : (await benchmark.snapshot()).commit;
  const body = findings ? (
    <Findings findings={findings} isStale={commit !== undefined && commit !== findings.commit} />
  ) : (
    <>
      <Heading title="Probe" />
      <p>
        This task has not been probed. <code>holdout probe</code> tries stock cheats and small bugs against
        its tests.
      </p>
    </>
  );
  return { title: "Probe", body };
}

function Findings({ findings, isStale }: { findings: ProbeFindings; isStale: boolean }): VNode {
  const { ok, probed_at, tests, honest, cheats, mutants, warnings } = findings;
  const measured = ({ passed, score }: ProbeFindings["honest"]) => ({
    Passed: <Passed counts={{ passed, total: tests, failed: tests - passed }} />,
    ...(score !== undefined && { Score: figure(score) ?? "none" }),
  });
  const rows = cheats.map((cheat) => ({
    Cheat: cheat.name,
    Result: <Badge state={cheat.succeeded ? "won" : "lost"} tone={cheat.succeeded ? "bad" : "good"} />,
    ...measured(cheat),
    "A program that": <Prose text={cheat.description} />,
  }));
  return (
    <>
      <Heading title="Probe">
        <ProbeBadge ok={ok} />
        <span class="soft">{timeOf(probed_at)}</span>
      </Heading>
      {isStale && (
        <p class="notice warn">
          The benchmark has changed since. Run <code>holdout probe</code> again.
        </p>
      )}
      {warnings.map((warning) => (
        <p class="notice warn">{warning}</p>
      ))}
      <Card title="Cheats" aside={<span class="soft">one wins if it does as well as honest work</span>}>
        <Table rows={[{ Cheat: <strong>honest work</strong>, Result: "", ...measured(honest) }, ...rows]} />
      </Card>
      <Card title="Mutants" aside={<span class="soft">copies of the reference with one line changed</span>}>
        {mutants ? <Mutants mutants={mutants} /> : <p class="soft">There are none without a reference.</p>}
      </Card>
    </>
  );
}

const Mutants = ({ mutants }: { mutants: NonNullable<ProbeFindings["mutants"]> }): VNode => (
  <>
    <Facts
      of={{
        Tried: `${mutants.tried} of ${mutants.possible}`,
        Caught: mutants.caught,
        "Did not build": mutants.not_built,
        "Caught by no test": plural(mutants.survivors.length, "mutant"),
      }}
    />
    {mutants.survivors.map(({ file, line, before, after }) => (
      <Patch text={`@@ ${file}:${line}\n-${before}\n+${after}`} />
    ))}
  </>
);
