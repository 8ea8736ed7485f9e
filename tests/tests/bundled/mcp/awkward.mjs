// @ts-check
// A stdio server with bad habits. It logs `PID METHOD` for each message to the file in its first argument.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [log, mood] = process.argv.slice(2);
const PIXEL =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const pages = [
  ["a.b", "a_b", "x".repeat(90)],
  ["echo-back", "big", "die", "hang", "picture", "grow"],
];

/** @param {object} message */
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
/** @param {string} text */
const say = (text) => ({ content: [{ type: "text", text }] });

/** @param {{name: string, arguments: object}} call */
function run({ name, arguments: given }) {
  switch (name) {
    case "big":
      return say(`${"y".repeat(99)}\n`.repeat(20_000));
    case "die":
      process.stderr.write("out of cheese\n", () => process.exit(3));
      return undefined;
    case "hang":
      return undefined;
    case "picture":
      return { content: [{ type: "image", data: PIXEL, mimeType: "image/png" }] };
    case "grow":
      pages[1].push("grown");
      send({ method: "notifications/tools/list_changed" });
      return say("grew");
    default:
      return say(`ran ${name} ${JSON.stringify(given)}${process.env.SUFFIX ?? ""}`);
  }
}

/** @param {string} method @param {any} params */
function answer(method, params) {
  switch (method) {
    case "initialize":
      return {
        protocolVersion: params.protocolVersion,
        capabilities: { tools: {} },
        instructions: "Be gentle.",
      };
    case "tools/list": {
      const tools = pages[params.cursor ? 1 : 0].map((name) => ({ name, inputSchema: {} }));
      return { tools, nextCursor: params.cursor ? undefined : "second" };
    }
    default:
      return method === "tools/call" ? run(params) : undefined;
  }
}

console.log("Welcome to the server!");
console.error("noise ".repeat(50_000));
// It outlives its input, so only a signal ends it.
setInterval(() => {}, 1000);
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  appendFileSync(log, `${process.pid} ${method}\n`);
  const result = mood === "mute" ? undefined : answer(method, params);
  if (result) send({ id, result });
}
