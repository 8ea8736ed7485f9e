/** `createBashTool` and its kin, which hand the work to the host's tools. */

import type { BashToolOptions, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { abortable, helper, host, toJson } from "../host.ts";
import { process } from "../node/process.ts";
import { part } from "../parts.ts";
import { fromOutput } from "./calls.ts";
import type { Loose } from "./subscriptions.ts";
import { running } from "./tools.ts";
import { contentText } from "./transcript.ts";

type Options = Omit<BashToolOptions, "operations"> & { operations?: object };

const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** Applies a bash tool's options. The host's tool takes no variables, so the command exports them. */
function adjustBash(
  parameters: Loose,
  folder: string,
  { commandPrefix, spawnHook }: Options,
): [Loose, string] {
  const inherited = { ...process.env };
  const given = {
    command: [commandPrefix, parameters.command].filter(Boolean).join("\n"),
    cwd: folder,
    env: { ...inherited },
  };
  const { command, cwd, env } = spawnHook?.(given) ?? given;
  const changed = Object.entries(env).filter(
    ([name, value]) => value !== undefined && value !== inherited[name],
  );
  const exports = changed.map(([name, value]) => `export ${quoted(`${name}=${value}`)}\n`);
  return [{ ...parameters, command: exports.join("") + command }, cwd];
}

const STRING = { type: "string" };

/** The shapes of the tools' `structuredContent`. */
const OUTPUT_SCHEMAS: Record<string, object> = {
  read: {
    anyOf: [
      STRING,
      {
        type: "object",
        required: ["type", "data", "mimeType", "note"],
        properties: { type: { ...STRING, const: "image" }, data: STRING, mimeType: STRING, note: STRING },
      },
    ],
  },
  bash: {
    type: "object",
    required: ["output", "truncated", "exit_code", "wall_time_seconds"],
    properties: {
      output: STRING,
      truncated: { type: "boolean" },
      full_output_path: STRING,
      full_output_error: STRING,
      exit_code: { type: "number" },
      wall_time_seconds: { type: "number" },
    },
  },
};

function builtInTool(name: string, folder: string, options: Options = {}): ToolDefinition {
  return {
    ...helper<ToolDefinition>("builtInTool", name),
    outputSchema: OUTPUT_SCHEMAS[name] as ToolDefinition["outputSchema"],
    async execute(toolCallId, given, signal) {
      const [parameters, cwd] =
        name === "bash" ? adjustBash(given as Loose, folder, options) : [given as Loose, folder];
      // As in pi, `grep` searches this machine whatever its operations.
      const run = options.operations && part("operations").ON_OPERATIONS[name];
      if (run) return run(options.operations as never, parameters, cwd, signal);
      const call = running.get(toolCallId);
      // The host cancels the work along with its call, and then still has a result to give.
      const ownSignal = signal === call?.signal ? undefined : signal;
      const { isError, ...result } = fromOutput(
        await abortable(() => host.agents.callBuiltIn(call?.id, name, toJson(parameters), cwd), ownSignal),
      );
      if (isError && name !== "bash") throw new Error(contentText(result.content));
      return isError ? { ...result, isError } : result;
    },
  };
}

const factories = ["Bash", "Edit", "Find", "Grep", "Ls", "Read", "Write"].flatMap((name) => {
  const create = (cwd: string, options?: Options) => builtInTool(name.toLowerCase(), cwd, options);
  return [
    [`create${name}Tool`, create],
    [`create${name}ToolDefinition`, create],
  ];
});

const set = (names: string[]) => (cwd: string, options?: Record<string, Options>) =>
  names.map((name) => builtInTool(name, cwd, options?.[name]));

export const builtInTools = {
  ...Object.fromEntries(factories),
  createCodingTools: set(["read", "bash", "edit", "write"]),
  createReadOnlyTools: set(["read", "grep", "find", "ls"]),
};
