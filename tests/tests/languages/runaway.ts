import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";

const kept: Uint8Array[] = [];
function spin(): never {
  for (;;) Math.random();
}
function hoard(): never {
  for (;;) kept.push(new Uint8Array(1 << 20));
}

export default function (pi: ExtensionAPI) {
  const parameters = Type.Object({ how: Type.String() });
  const execute = async (_id: string, { how }: { how: string }) => (how === "spin" ? spin : hoard)();
  pi.registerTool({ name: "runaway", label: "Runaway", description: "Never returns", parameters, execute });
}
