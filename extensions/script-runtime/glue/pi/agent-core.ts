/**
 * The module `pi-agent-core`.
 *
 * The script owns all that these agents use: the transcript, the tools and the function that asks a model. The
 * host's child agents can't be given those, so the turns are taken here. Each request and each built-in tool
 * still goes to the host, under the script's permissions.
 */

export { Agent } from "./core/agent.ts";
export { streamProxy } from "./core/proxy.ts";
export { runToolCall } from "./core/tool-calls.ts";
export {
  agentLoop,
  agentLoopContinue,
  runAgentLoop,
  runAgentLoopContinue,
  setDefaultStreamFn,
} from "./core/turns.ts";
