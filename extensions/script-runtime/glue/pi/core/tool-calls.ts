/** Runs the tool calls of a reply, for a script's own agent. Each ends in a result, however it goes. */

import type {
  AgentEventSink,
  AgentToolCall,
  AgentToolCallOutcome,
  AgentToolResult,
  RunToolCallOptions,
} from "@earendil-works/pi-agent-core";
import { messageOf } from "../../errors.ts";
import { validateToolArguments } from "../ai.ts";

type Result = AgentToolResult<unknown>;

function failure(text: string, terminate?: boolean): Result {
  return { content: [{ type: "text", text }], details: {}, isError: true, terminate };
}

const thrown = (error: unknown) => failure(messageOf(error));

async function resultOf(toolCall: AgentToolCall, options: RunToolCallOptions): Promise<Result> {
  const { tools, assistantMessage, context, signal, onUpdate } = options;
  if (assistantMessage.stopReason === "length")
    return failure("The reply ran out of tokens, so this call may be incomplete and was not run");
  const tool = tools.find(({ name }) => name === toolCall.name);
  if (!tool) return failure(options.missingToolError?.(toolCall) ?? `There is no tool ${toolCall.name}`);

  const given = tool.prepareArguments?.(toolCall.arguments) ?? toolCall.arguments;
  const args = validateToolArguments(tool, { ...toolCall, arguments: given });
  const about = { assistantMessage, toolCall, args, context };
  const verdict = await options.beforeToolCall?.(about, signal);
  if (verdict?.block) return failure(verdict.reason || "The call was blocked", verdict.terminate);
  signal?.throwIfAborted();

  const result = await Promise.try(() => tool.execute(toolCall.id, args, signal, onUpdate)).catch(thrown);
  const changes = await options.afterToolCall?.(
    { ...about, result, isError: result.isError === true },
    signal,
  );
  const changed = Object.entries(changes ?? {}).filter(([, value]) => value !== undefined);
  // It may no longer match the new content.
  const stale = changes?.content && { structuredContent: undefined };
  return { ...result, ...stale, ...Object.fromEntries(changed) };
}

export async function runToolCall(
  toolCall: AgentToolCall,
  options: RunToolCallOptions,
): Promise<AgentToolCallOutcome> {
  const { isError = false, ...result } = await resultOf(toolCall, options).catch(thrown);
  return { toolCall, result, isError };
}

/** The outcomes come in the order of the calls. */
export async function* runToolCalls(
  options: RunToolCallOptions,
  isSequential: boolean,
  emit: AgentEventSink,
): AsyncGenerator<AgentToolCallOutcome> {
  const run = async (toolCall: AgentToolCall) => {
    const about = { toolCallId: toolCall.id, toolName: toolCall.name };
    const args = toolCall.arguments;
    const updates: unknown[] = [];
    await emit({ type: "tool_execution_start", ...about, args });
    const onUpdate = (partialResult: Result) =>
      void updates.push(emit({ type: "tool_execution_update", ...about, args, partialResult }));
    const outcome = await runToolCall(toolCall, { ...options, onUpdate });
    await Promise.all(updates);
    await emit({ type: "tool_execution_end", ...about, result: outcome.result, isError: outcome.isError });
    return outcome;
  };
  const calls = options.assistantMessage.content.filter((part) => part.type === "toolCall");
  const mustWait = options.tools.some(
    ({ name, executionMode }) => executionMode === "sequential" && calls.some((call) => call.name === name),
  );
  if (isSequential || mustWait) for (const call of calls) yield await run(call);
  else yield* await Promise.all(calls.map(run));
}
