/** The built-in tools on operations that a script supplies, such as those of a remote machine. */

import type {
  BashOperations,
  EditOperations,
  FindOperations,
  LsOperations,
  ReadOperations,
  TruncationResult,
  WriteOperations,
} from "@earendil-works/pi-coding-agent";
import { facts, helper } from "../host.ts";
import { decoded } from "../node/buffer.ts";
import { spawn } from "../node/child-process.ts";
import { dirname, isAbsolute, relative, resolve } from "../node/path.ts";
import { concat } from "../web/text.ts";
import type { ToolResult } from "./calls.ts";
import type { Loose } from "./subscriptions.ts";

type Run = (operations: never, parameters: Loose, cwd: string, signal?: AbortSignal) => Promise<ToolResult>;

const text = (content: string, details?: unknown): ToolResult => ({
  content: [{ type: "text", text: content }],
  details,
});
const locate = (path: string, cwd: string) =>
  resolve(cwd, path.replace(/^@/, "").replace(/^~(?=\/|$)/, facts.home));

/** A listing of at most `limit` lines, which says when it is cut short. */
function listing(lines: string[], limit: number, whenEmpty: string): ToolResult {
  const { content, truncated } = helper<TruncationResult>("truncateHead", lines.slice(0, limit).join("\n"));
  const isCut = truncated || lines.length > limit;
  return text(
    isCut ? `${content}\n\n[More follows: raise the limit, or narrow the search]` : content || whenEmpty,
  );
}

async function runBash(
  operations: BashOperations,
  command: string,
  cwd: string,
  options: { signal?: AbortSignal; timeout?: number },
) {
  const pieces: Uint8Array[] = [];
  const { exitCode } = await operations.exec(command, cwd, {
    ...options,
    onData: (piece) => pieces.push(piece),
  });
  return { output: decoded(concat(pieces), "utf8") as string, exitCode };
}

export function createLocalBashOperations(): BashOperations {
  return {
    exec: (command, cwd, { onData, signal, timeout, env }) =>
      new Promise((resolve, reject) => {
        const child = spawn(command, {
          shell: true,
          cwd,
          env,
          signal,
          timeout: timeout && timeout * 1000,
          stdio: ["ignore"],
        });
        child.stdout?.on("data", onData);
        child.stderr?.on("data", onData);
        child.on("error", reject).on("close", (exitCode) => resolve({ exitCode }));
      }),
  };
}

export const ON_OPERATIONS: Record<string, Run | undefined> = {
  async bash(operations: BashOperations, { command, timeout }, cwd, signal) {
    const { output, exitCode } = await runBash(operations, command, cwd, { signal, timeout });
    const { content, truncated, outputLines, totalLines } = helper<TruncationResult>("truncateTail", output);
    const notes = [
      truncated && `[The last ${outputLines} of ${totalLines} lines]`,
      exitCode !== 0 && `Exit code ${exitCode}`,
    ];
    return {
      ...text([content || "(no output)", ...notes].filter(Boolean).join("\n\n")),
      isError: exitCode !== 0,
    };
  },

  async read(operations: ReadOperations, { path, offset = 1, limit = Infinity }, cwd) {
    const file = locate(path, cwd);
    await operations.access(file);
    const mimeType = await operations.detectImageMimeType?.(file);
    const bytes = await operations.readFile(file);
    if (mimeType)
      return { content: [{ type: "image", data: bytes.toString("base64"), mimeType }], details: undefined };
    const lines = bytes.toString().split("\n");
    const wanted = lines.slice(offset - 1, offset - 1 + limit);
    const { content, truncated, outputLines } = helper<TruncationResult>("truncateHead", wanted.join("\n"));
    const next = offset + (truncated ? outputLines : wanted.length);
    return text(
      next <= lines.length ? `${content}\n\n[More follows: continue with offset=${next}]` : content,
    );
  },

  async ls(operations: LsOperations, { path = ".", limit = 500 }, cwd) {
    const folder = locate(path, cwd);
    if (!(await operations.exists(folder))) throw new Error(`There is no folder ${folder}`);
    const names = [...(await operations.readdir(folder))].sort((a, b) => a.localeCompare(b));
    const marked = names.slice(0, limit + 1).map(async (name) => {
      // A broken link has no status.
      const status = await Promise.try(() => operations.stat(resolve(folder, name))).catch(() => undefined);
      return status?.isDirectory() ? `${name}/` : name;
    });
    return listing(await Promise.all(marked), limit, "(empty folder)");
  },

  async find(operations: FindOperations, { pattern, path = ".", limit = 1000 }, cwd) {
    const folder = locate(path, cwd);
    if (!(await operations.exists(folder))) throw new Error(`There is no folder ${folder}`);
    const ignore = ["**/node_modules/**", "**/.git/**"];
    const found = await operations.glob(pattern, folder, { ignore, limit: limit + 1 });
    const lines = found.map((file) => (isAbsolute(file) ? relative(folder, file) : file));
    return listing(lines, limit, "No file matches");
  },

  async write(operations: WriteOperations, { path, content }, cwd) {
    const file = locate(path, cwd);
    await operations.mkdir(dirname(file));
    await operations.writeFile(file, content);
    return text(`Wrote ${path}`);
  },

  async edit(operations: EditOperations, { path, edits }, cwd) {
    const file = locate(path, cwd);
    await operations.access(file);
    const before = (await operations.readFile(file)).toString();
    const after = helper<string>("applyEdits", before, edits);
    await operations.writeFile(file, after);
    return text(`Edited ${path}`, helper("generateDiffString", before, after));
  },
};
