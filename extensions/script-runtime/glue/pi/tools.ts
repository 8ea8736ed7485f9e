/** The script's tools, commands and shortcuts. */

import type { ExtensionAPI, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { describe, messageOf } from "../errors.ts";
import { host, type Json, type ToolOutput, toJson } from "../host.ts";
import { type Call, toOutput } from "./calls.ts";
import { createCommandContext, createContext, createToolContext } from "./context.ts";

type Command = Parameters<ExtensionAPI["registerCommand"]>[1];
type Shortcut = Parameters<ExtensionAPI["registerShortcut"]>[1];

const TOOL_OPTIONS = [
  "promptSnippet",
  "promptGuidelines",
  "executionMode",
  "defaultActive",
  "exposure",
  "namespace",
  "annotations",
  "outputSchema",
  "constrainedSampling",
  "renderShell",
] as const;

export const tools = new Map<string, ToolDefinition>();
const commands = new Map<string, Command>();
const shortcuts = new Map<string, Shortcut>();

/** The tools of child agents, by agent id. Two children may each have their own tool of one name. */
export const childTools = new Map<string | undefined, Map<string, ToolDefinition>>();

/** The running calls of the script's tools, by tool call id. */
export const running = new Map<string, Call>();

function find<T>(registered: Map<string, T>, name: string): T {
  const found = registered.get(name);
  if (!found) throw new Error(`${name} is not registered`);
  return found;
}

export function registerTool(tool: ToolDefinition): void {
  const { name, label, description = "", parameters, prepareArguments } = tool;
  if (typeof parameters !== "object" || !parameters)
    throw new TypeError(`The tool ${name} needs a schema in \`parameters\``);
  const options = Object.fromEntries(TOOL_OPTIONS.map((key) => [key, tool[key]]));
  const preparesArguments = prepareArguments ? true : undefined;
  host.registry.register({
    Tool: {
      name,
      label,
      description,
      parameters: toJson(parameters),
      options: toJson({ ...options, preparesArguments }),
    },
  });
  tools.set(name, tool);
  if (tool.prepareLoadout) host.registry.register({ Hook: "prepare_loadout" });
  if (tool.directCallError) host.registry.register({ Hook: "direct_call_error" });
  if (tool.renderCall) host.registry.register({ Renderer: { kind: "ToolCall", name } });
  if (tool.renderResult) host.registry.register({ Renderer: { kind: "ToolResult", name } });
}

export async function execute(
  call: Call,
  name: string,
  toolCallId: string,
  parameters: Json,
): Promise<ToolOutput> {
  const onUpdate = (partial: Parameters<typeof toOutput>[0]) => {
    if (call.id !== undefined) host.calls.update(call.id, toOutput(partial));
  };
  running.set(toolCallId, call);
  try {
    return toOutput(
      await (childTools.get(call.agent)?.get(name) ?? find(tools, name)).execute(
        toolCallId,
        JSON.parse(parameters),
        call.signal,
        onUpdate,
        createToolContext(call, toolCallId),
      ),
    );
  } catch (error) {
    // Throwing is how a tool fails. The model reads the bare message, and the log gets the place.
    describe(error);
    return { content: [{ Text: messageOf(error) }], details: "{}", is_error: true };
  } finally {
    running.delete(toolCallId);
  }
}

export function prepareArguments(_: Call, name: string, parameters: Json): Json {
  return toJson(find(tools, name).prepareArguments?.(JSON.parse(parameters)));
}

export function registerCommand(name: string, command: Command): void {
  host.registry.register({
    Command: {
      name,
      description: command.description ?? "",
      completes: Boolean(command.getArgumentCompletions),
    },
  });
  commands.set(name, command);
}

export async function runCommand(call: Call, name: string, text: string): Promise<void> {
  await find(commands, name).handler(text, createCommandContext(call));
}

export async function completeCommand(_: Call, name: string, prefix: string) {
  const items = (await find(commands, name).getArgumentCompletions?.(prefix)) ?? [];
  return items.map(({ value, label = value, description }) => ({ value, label, description }));
}

export function registerShortcut(key: string, shortcut: Shortcut): void {
  host.registry.register({ Shortcut: { key, description: shortcut.description ?? "" } });
  shortcuts.set(key.toLowerCase(), shortcut);
}

export async function runShortcut(call: Call, key: string): Promise<void> {
  await find(shortcuts, key.toLowerCase()).handler(createContext(call));
}
