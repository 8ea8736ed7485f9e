/**
 * The parts that few scripts use, which stay bytecode until one does.
 *
 * Looking up a name or an object's shape reads at random in all that the snapshot has run, so each instance pays
 * for the whole of that in resident memory.
 */

import { host } from "./host.ts";

/** `build.rs` reads this list. What the snapshot holds must reach these files through `part` alone. */
interface Parts {
  abort: typeof import("./web/abort.ts");
  agentCore: typeof import("./pi/agent-core.ts");
  agentSession: typeof import("./pi/agent-session.ts");
  allTypes: typeof import("./pi/all-types.ts");
  buffer: typeof import("./node/buffer.ts");
  childProcess: typeof import("./node/child-process.ts");
  childSetup: typeof import("./pi/child-setup.ts");
  clone: typeof import("./web/clone.ts");
  codingAgent: typeof import("./pi/coding-agent.ts");
  completion: typeof import("./pi/completion.ts");
  crypto: typeof import("./node/crypto.ts");
  editor: typeof import("./pi/editor.ts");
  fetch: typeof import("./web/fetching.ts");
  fs: typeof import("./node/fs-module.ts");
  http: typeof import("./node/http.ts");
  inspect: typeof import("./node/inspect.ts");
  operations: typeof import("./pi/operations.ts");
  rareNode: typeof import("./node/rare.ts");
  requestWatch: typeof import("./pi/request-watch.ts");
  stream: typeof import("./node/stream.ts");
  tuiMarkdown: typeof import("./tui/markdown.ts");
  tuiTerminal: typeof import("./tui/terminal.ts");
  tuiWidgets: typeof import("./tui/widgets.ts");
  url: typeof import("./web/url.ts");
  validation: typeof import("./pi/validation.ts");
  webStreams: typeof import("./web/streams.ts");
  zlib: typeof import("./node/zlib.ts");
}

const started = new Map<keyof Parts, unknown>();

export function part<Name extends keyof Parts>(name: Name): Parts[Name] {
  if (!started.has(name)) {
    // A library that looks for its own global while it loads finds none.
    started.set(name, {});
    try {
      started.set(name, named(host.runPart(name)));
    } catch (error) {
      started.delete(name);
      throw error;
    }
  }
  return started.get(name) as Parts[Name];
}

/** Gives `target` some of a part's exports. Reading one runs the part. */
export function defer<Target extends object, Name extends keyof Parts, Key extends keyof Parts[Name]>(
  target: Target,
  name: Name,
  keys: Key[],
): Target & Pick<Parts[Name], Key> {
  const enumerable = target !== globalThis;
  for (const key of keys) {
    const set = (value: unknown) =>
      Object.defineProperty(target, key, { value, enumerable, writable: true, configurable: true });
    const get = () => {
      const value = part(name)[key];
      if (value !== undefined) set(value);
      return value;
    };
    Object.defineProperty(target, key, { get, set, enumerable, configurable: true });
  }
  return target as Target & Pick<Parts[Name], Key>;
}

/** Bundling renames classes, and libraries recognise some by name. */
export function named(exports: object): object {
  for (const [name, value] of Object.entries(exports))
    if (typeof value === "function" && /^[A-Z]/.test(name))
      Object.defineProperty(value, "name", { value: name });
  return exports;
}
