import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { join } from "old";
import { Type } from "typebox";
import { fail } from "./lib/helper.ts";

export default function (pi: ExtensionAPI): void {
  pi.registerTool({
    name: "join",
    label: "Join",
    description: "Put a name below the folder a.",
    parameters: Type.Object({ name: Type.String() }),
    execute: async (_id, { name }) => ({
      content: [{ type: "text", text: join("a", name || fail()) }],
      details: {},
    }),
  });
}
