import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { AgentToolResult, ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

function output(text: string): AgentToolResult<undefined> {
  return { content: [{ type: "text", text }], details: undefined };
}

export default function (pi: ExtensionAPI): void {
  let counts = 0;

  pi.registerTool({
    name: "count",
    label: "Count",
    description: "Count slowly.",
    parameters: Type.Object({ to: Type.Integer({ description: "Where to stop." }) }),
    async execute(_id, { to }, signal, onUpdate) {
      counts += 1;
      for (let number = 1; number <= to; number++) {
        onUpdate?.(output(`Counted ${number}`));
        await sleep(20, undefined, { signal });
      }
      return output(`Counted to ${to}`);
    },
  });

  pi.registerTool({
    name: "peek",
    label: "Peek",
    description: "Read a file.",
    parameters: Type.Object({ path: Type.String() }),
    execute: async (_id, { path }) => output(await readFile(path, "utf8")),
  });

  pi.registerTool({
    name: "fail",
    label: "Fail",
    description: "Fail.",
    parameters: Type.Object({}),
    execute() {
      throw new Error("failed on purpose");
    },
  });

  pi.registerCommand("status", {
    description: "Set the status",
    async handler(text, context) {
      context.ui.setStatus("conformance", text);
      context.ui.notify(`Counts begun: ${counts}`);
    },
  });

  pi.on("tool_call", ({ toolName, input }) =>
    toolName === "bash" && String(input.command).includes("forbidden")
      ? { block: true, reason: "That word is not allowed." }
      : undefined,
  );
  pi.on("agent_end", (_event, context) => context.ui.setStatus("conformance", "idle"));
  pi.on("input", ({ text }) => (text === "ping" ? { action: "transform", text: "pong" } : undefined));
}
