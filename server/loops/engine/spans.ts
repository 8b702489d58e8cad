/**
 * A finished run as OpenTelemetry spans: the run, its roles, and their tool calls. Only names, times,
 * counts and kinds of failure leave. No input, output, label or message does, as any may quote a hidden test.
 */
import { type Attributes, type Context, ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { VERSION } from "../../support/package.js";
import type { Run, Step, Usage } from "../records.js";

interface Timed {
  started_at: string;
  duration_ms: number;
}

const TIMEOUT_MS = 5000;

export function createSpanSender(url: string, env: NodeJS.ProcessEnv) {
  const exporter = new OTLPTraceExporter({ url, timeoutMillis: TIMEOUT_MS });
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({
      "service.name": env.OTEL_SERVICE_NAME ?? "holdout",
      "service.version": VERSION,
    }),
    spanProcessors: [new BatchSpanProcessor(exporter, { maxQueueSize: 50_000 })],
  });
  const tracer = provider.getTracer("holdout", VERSION);

  function add(parent: Context, name: string, timed: Timed, attributes: Attributes, error?: string): Context {
    const start = Date.parse(timed.started_at);
    const span = tracer.startSpan(name, { startTime: new Date(start), attributes }, parent);
    if (error) span.setAttribute("error.type", error).setStatus({ code: SpanStatusCode.ERROR });
    span.end(new Date(start + timed.duration_ms));
    return trace.setSpan(parent, span);
  }

  function addStep(parent: Context, step: Step): void {
    const attributes = {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": step.role,
      "holdout.step": step.key,
      "holdout.performer": step.performer,
      "holdout.attempts": step.attempts,
      ...usageAttributes(step.usage),
    };
    const role = add(parent, `invoke_agent ${step.role}`, step, attributes, step.failure?.kind);
    for (const call of step.tool_calls) {
      const tool = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": call.name };
      add(role, `execute_tool ${call.name}`, call, tool, call.failed ? "tool_error" : undefined);
    }
  }

  return {
    send(run: Run, steps: readonly Step[]): Promise<void> {
      const duration_ms = Date.parse(run.ended_at ?? run.started_at) - Date.parse(run.started_at);
      const attributes = {
        "holdout.run": run.id,
        "holdout.loop": run.loop,
        "holdout.origin": run.origin,
        "holdout.status": run.status,
        ...usageAttributes(run.usage),
      };
      const root = add(
        ROOT_CONTEXT,
        `run ${run.loop}`,
        { ...run, duration_ms },
        attributes,
        run.failure?.kind,
      );
      for (const step of steps) addStep(root, step);
      return provider.forceFlush();
    },
    close: (): Promise<void> => provider.shutdown(),
  };
}

const usageAttributes = (usage: Usage): Attributes => ({
  "gen_ai.usage.input_tokens": usage.input_tokens,
  "gen_ai.usage.output_tokens": usage.output_tokens,
  "holdout.cost_usd": usage.cost_usd,
  "holdout.turns": usage.turns,
});
