/** Reading the prompt and the tools out of a transcript's system messages. */

import type { Context, Message, SystemMessage, Tool } from "@earendil-works/pi-ai";
import { isDeepStrictEqual } from "../node/util.ts";

type Messages = readonly { role: string }[];

const isSystem = (message: { role: string }): message is SystemMessage => message.role === "system";

export function contentText(
  content: string | readonly { type: string; text?: string }[],
  separator = "\n",
): string {
  return typeof content === "string"
    ? content
    : content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join(separator);
}

export function getSystemMessageText({ content, sections = {} }: SystemMessage): string {
  return [contentText(content), ...Object.values(sections)].filter(Boolean).join("\n\n");
}

export function getCurrentTools(messages: Messages): Tool[] {
  const tools = new Map<string, Tool>();
  for (const { toolsAdded = [], toolsRemoved = [] } of messages.filter(isSystem)) {
    for (const { name } of toolsRemoved) tools.delete(name);
    for (const tool of toolsAdded) tools.set(tool.name, tool);
  }
  return [...tools.values()];
}

/** All system messages as one. */
export function getCurrentSystemMessage(messages: Messages): SystemMessage | undefined {
  const system = messages.filter(isSystem);
  if (system.length === 0) return undefined;
  const latest: SystemMessage["sections"] = Object.assign({}, ...system.map(({ sections }) => sections));
  return {
    role: "system",
    content: system
      .map(({ content }) => contentText(content))
      .filter(Boolean)
      .join("\n\n"),
    sections: Object.fromEntries(Object.entries(latest ?? {}).filter(([, text]) => text !== null)),
    toolsAdded: getCurrentTools(system),
    timestamp: system[0].timestamp,
  };
}

export function getCurrentSystemPrompt(messages: Messages): string {
  const message = getCurrentSystemMessage(messages);
  return message ? getSystemMessageText(message) : "";
}

export function collapseSystemMessages({ messages }: Context): { messages: Message[] } {
  const system = getCurrentSystemMessage(messages);
  return { messages: [...(system ? [system] : []), ...messages.filter((message) => !isSystem(message))] };
}

export function normalizeContext({ systemPrompt, tools, messages }: Context): { messages: Message[] } {
  if (!systemPrompt && !tools?.length) return { messages };
  return {
    messages: [{ role: "system", content: systemPrompt ?? "", toolsAdded: tools, timestamp: 0 }, ...messages],
  };
}

export function toToolDeclaration({ name, description, parameters }: Tool): Tool {
  return { name, description, parameters: JSON.parse(JSON.stringify(parameters)) };
}

export function declarationsEqual(left: Tool, right: Tool): boolean {
  return isDeepStrictEqual(toToolDeclaration(left), toToolDeclaration(right));
}

/** What a system message must say to turn one set of declared tools into another. */
export function getToolStateChanges(previous: readonly Tool[], current: readonly Tool[]) {
  const missingFrom = (tools: readonly Tool[]) => (tool: Tool) =>
    !tools.some((other) => declarationsEqual(other, tool));
  return {
    toolsAdded: current.filter(missingFrom(previous)).map(toToolDeclaration),
    toolsRemoved: previous.filter(missingFrom(current)).map(({ name }) => ({ name })),
  };
}
