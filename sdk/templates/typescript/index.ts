import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

export default function (pi: ExtensionAPI): void {
  pi.registerTool({
    name: "greet",
    label: "Greet",
    description: "Greet someone by name.",
    parameters: Type.Object({ name: Type.String({ description: "Who to greet." }) }),
    execute: async (_id, { name }) => ({ content: [{ type: "text", text: `Hello, ${name}!` }], details: {} }),
  });

  pi.registerCommand("hello", {
    description: "Say hello",
    handler: async (name, context) => context.ui.notify(`Hello, ${name || "world"}!`),
  });
}
