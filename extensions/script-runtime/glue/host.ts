/** The extension contract as the Rust half presents it; `src/wire.rs` says how types cross. */

export type Json = string;
export type Maybe<T> = T | undefined;
/** The number of a host resource, to be given back with `resources.release`. */
export type Handle = number;
/** After `cancel()` the host drops the work, and the promise never settles. */
export type Pending<T> = Promise<T> & { cancel(): void };

export interface HostError extends Error {
  kind: "Failed" | "Denied" | "NotFound" | "Invalid" | "Cancelled" | "TimedOut" | "Unavailable" | "OverLimit";
  code?: string;
}

export type Content = { Text: string } | { Image: { data: string; mime_type: string } };
export type ToolOutput = { content: Content[]; details?: Json; is_error: boolean; extra?: Json };
export type Invocation = {
  id: string;
  name: string;
  arguments: Json;
  parent_id?: string;
  from_user: boolean;
};
export type Verdict = "Allow" | { Block: string } | { EndRun: string } | { Rewrite: Json };
export type Renderer = { kind: "ToolCall" | "ToolResult" | "Message" | "Entry"; name: string };
export type FlagKind = { Switch: Maybe<boolean> } | { Text: Maybe<string> };
export type Offer =
  | { Tool: { name: string; label?: string; description: string; parameters: Json; options: Json } }
  | { Command: { name: string; description: string; completes: boolean } }
  | { Shortcut: { key: string; description: string } }
  | { Flag: { name: string; description: string; kind: FlagKind } }
  | { Event: string }
  | { Hook: string }
  | { Renderer: Renderer }
  | { Provider: { id: string; config: Json; generates: boolean; lists_models: boolean; sign_in?: string } };

export interface Facts {
  mode: "Tui" | "Rpc" | "Json" | "Print";
  project_trusted: boolean;
  cwd: string;
  home: string;
  agent_folder: string;
  temp_folder: string;
  version: string;
  os: string;
  arch: string;
  pid: number;
}

export type FileKind = "File" | "Folder" | "Link" | "Other";
export type Metadata = { kind: FileKind; size: number; mode: number; modified: number };
export type WriteMode = "Replace" | "Append" | "CreateNew" | { At: number };
export type Pairs = [string, string][];
export type HttpRequest = {
  method: string;
  url: string;
  headers: Pairs;
  credential?: string;
  manual_redirects: boolean;
};
export interface Command {
  program: { Arguments: string[] } | { Shell: string };
  cwd?: string;
  variables: Pairs;
  timeout_ms?: number;
  owner: "Instance";
}
export type Exit = { code?: number; signal?: number; killed: boolean };
export type Dialog = { title: string; call?: number; timeout_ms?: number };
export type Size = { width: number; height: number };
export type Key = { name: string; raw: string };
export type Position = "Panel" | "Editor" | { Overlay: Json };
export type ViewEvent = "Closed" | { Resize: Size } | { Key: Key } | { Text: string };
type Lines = readonly string[];

interface Host {
  /** What `src/engine.rs` calls; set by `main.ts`. */
  glue: object;
  /** Stands for `process.env` in bundled libraries, which must not make the user answer questions. */
  quietVariables: Record<string, Maybe<string>>;
  evaluate(code: string, filename: string): unknown;
  runPart(name: string): object;
  watchPromises(watcher: (step: number, promise: Promise<unknown>) => void): void;
  trackAnyway(promise: Promise<unknown>): boolean;
  resources: { release(handle: Handle): void };
  instance: { exit(code: number): never; memory(): number };
  text: {
    encode(text: string): Uint8Array<ArrayBuffer>;
    encodingName(label: string): Maybe<string>;
    decode(encoding: string, bytes: Uint8Array): [text: string, hadErrors: boolean];
    segment(granularity: string, text: string): string[];
  };
  crypto: {
    digest(algorithm: string, key: Maybe<Uint8Array>, data: Uint8Array): Maybe<Uint8Array<ArrayBuffer>>;
    randomBytes(length: number): Uint8Array<ArrayBuffer>;
  };
  clock: { sleep(milliseconds: number): Pending<void>; elapsed(): number };
  calls: {
    cancelled(call: number): Pending<boolean>;
    update(call: number, output: ToolOutput): void;
    emit(call: number, event: Json): void;
  };
  registry: {
    register(offer: Offer): void;
    withdraw(offer: Offer): void;
    setVirtualModel(provider: string, id: string, definition: Maybe<Json>): void;
    setMcpServer(name: string, config: Maybe<Json>): void;
    mcpServers(): Json;
    allTools(): Json;
    activeTools(): string[];
    setActiveTools(names: string[]): void;
    allCommands(): Json;
    skills(): Json;
  };
  environment: {
    info(): Facts;
    variable(name: string): Maybe<string>;
    variables(): Pairs;
    flag(name: string): Maybe<Json>;
    settings(): Json;
    isGranted(permission: string): boolean;
    request(permission: string): boolean;
    log(level: "Debug" | "Info" | "Warning" | "Error", message: string): void;
  };
  bus: { emit(channel: string, payload: Json): void };
  modules: {
    resolve(specifier: string, referrer: string, style: "Esm" | "Require"): string;
    load(path: string): string;
    locate(trace: string): string;
    helper(name: string, parameters: Json): Json;
  };
  session: {
    state(): Json;
    contextUsage(): Maybe<Json>;
    entries(selection: "All" | { Branch: Maybe<string> } | { Entry: string }): Json;
    messages(): Json;
    preview(entries: Json): Json;
    systemPrompt(): Json;
    appendEntry(customType: string, data: Maybe<Json>): void;
    appendUsage(usage: Json): void;
    setName(name: string): void;
    setLabel(entryId: string, label: Maybe<string>): void;
    waitForIdle(): Pending<void>;
  };
  steering: {
    sendMessage(message: Json, options: Json): void;
    sendUserMessage(content: Json, options: Json): void;
    abort(): void;
    shutDown(): void;
    reload(): void;
    compact(instructions: Maybe<string>): Pending<Json>;
    newSession(parent: Maybe<string>): Pending<boolean>;
    switchSession(path: string): Pending<boolean>;
    fork(entryId: string, options: Json): Pending<boolean>;
    navigateTree(entryId: string, options: Json): Pending<boolean>;
  };
  models: {
    catalogue(filter: "All" | "Available" | "Scoped"): Json;
    ofType(type: string, filter: "All" | "Available"): Json;
    find(provider: string, id: string): Maybe<Json>;
    current(): Maybe<Json>;
    select(provider: string, id: string): Pending<void>;
    thinkingLevel(): string;
    setThinkingLevel(level: string): void;
    logins(): Json;
  };
  agents: {
    generate(call: Maybe<number>, request: Json): Handle;
    runModel(call: Maybe<number>, request: Json): Pending<Json>;
    callTool(call: Maybe<number>, name: string, parameters: Json): Pending<ToolOutput>;
    callBuiltIn(call: Maybe<number>, name: string, parameters: Json, cwd: string): Pending<ToolOutput>;
    spawn(call: Maybe<number>, options: Json): Pending<Handle>;
  };
  reply: { next(reply: Handle): Pending<Maybe<Json>> };
  agent: {
    state(agent: Handle): Json;
    prompt(agent: Handle, text: string): Pending<Json>;
    send(agent: Handle, text: string, delivery: "Steer" | "FollowUp"): void;
    abort(agent: Handle): void;
    nextEvent(agent: Handle): Pending<Maybe<Json>>;
    messages(agent: Handle): Json;
  };
  files: {
    read(path: string, offset: number, length: Maybe<number>): Uint8Array<ArrayBuffer>;
    write(path: string, data: Uint8Array, mode: WriteMode): void;
    stat(path: string, follow: boolean): Metadata;
    readFolder(path: string): { name: string; kind: FileKind }[];
    createFolder(path: string, parents: boolean): void;
    remove(path: string, recursive: boolean): void;
    rename(source: string, target: string): void;
    setMode(path: string, mode: number): void;
    setModified(path: string, milliseconds: number): void;
    realPath(path: string): string;
    readLink(path: string): string;
  };
  http: {
    lookup(hostname: string): Pending<string[]>;
    send(
      request: HttpRequest,
      body: Maybe<Uint8Array>,
    ): Pending<[status: number, url: string, Pairs, Handle]>;
  };
  response: { read(response: Handle): Pending<Maybe<Uint8Array>> };
  process: {
    spawn(command: Command): [pid: number, Handle];
    runBlocking(command: Command, input: Uint8Array): [Exit, stdout: Uint8Array, stderr: Uint8Array];
  };
  child: {
    write(child: Handle, data: Uint8Array): Pending<void>;
    closeInput(child: Handle): void;
    read(child: Handle): Pending<Maybe<["stdout" | "stderr", Uint8Array]>>;
    wait(child: Handle): Pending<Exit>;
    kill(child: Handle, graceMilliseconds: number): void;
  };
  ui: {
    notify(message: string, severity: "Info" | "Warning" | "Error"): void;
    setStatus(key: string, text: Maybe<string>): void;
    setWidget(key: string, lines: Maybe<Lines>, placement: "AboveEditor" | "BelowEditor"): void;
    setHeader(lines: Maybe<Lines>): void;
    setFooter(lines: Maybe<Lines>): void;
    footerData(): Json;
    setTitle(title: string): void;
    setWorking(change: Json): void;
    select(dialog: Dialog, options: string[]): Pending<Maybe<string>>;
    confirm(dialog: Dialog, message: string): Pending<boolean>;
    input(dialog: Dialog, placeholder: Maybe<string>): Pending<Maybe<string>>;
    edit(dialog: Dialog, text: string): Pending<Maybe<string>>;
    editorText(): string;
    setEditorText(text: string): void;
    paste(text: string): void;
    terminalSize(): Maybe<Size>;
    theme(name: Maybe<string>): Maybe<Json>;
    themes(): Json;
    setTheme(name: string): void;
    keybindings(): Json;
    toolsExpanded(): boolean;
    setToolsExpanded(expanded: boolean): void;
    redraw(toolCallId: Maybe<string>): void;
  };
  views: { open(position: Position): Handle };
  view: {
    next(view: Handle): Pending<ViewEvent>;
    draw(view: Handle, lines: Lines): void;
    setHidden(view: Handle, hidden: boolean): void;
    setFocused(view: Handle, focused: boolean): void;
    bounds(view: Handle): Maybe<Json>;
    nextMouse(view: Handle): Pending<Maybe<Json>>;
    setText(view: Handle, text: string): void;
    submit(view: Handle, text: string): void;
    pass(view: Handle, key: Key): void;
  };
}

export const host: Host = Reflect.get(globalThis, "__host");
Object.defineProperty(globalThis, "__host", { enumerable: false });
host.quietVariables = {};

/** What a script gets in place of a provider's key. Sent in a header, it has the host attach the real one. */
export const KEY_PLACEHOLDER = "pi-sandbox-credential:";

/** Facts about this run. Empty while the snapshot is made, when the host can't be asked. */
export const facts = {} as Facts;

export function refreshFacts(): void {
  Object.assign(facts, host.environment.info());
}

/** JSON for the host. Half of a surrogate pair, which a script gets by slicing text, is replaced. */
export function toJson(value: unknown): Json {
  const text = JSON.stringify(value) ?? "null";
  if (!text.includes("\\ud")) return text;
  return JSON.stringify(value, (_, part) => (typeof part === "string" ? part.toWellFormed() : part));
}

export function optionalJson(value: unknown): Maybe<Json> {
  return value === undefined ? undefined : toJson(value);
}

export function parseOptional<T>(json: Maybe<Json>): Maybe<T> {
  return json === undefined ? undefined : (JSON.parse(json) ?? undefined);
}

/** Calls one of the pure functions that the host has already, or one of its services for scripts. */
export function helper<T>(name: string, ...parameters: unknown[]): T {
  // JSON would turn a limit of `Infinity` into null, which means the default.
  const finite = (_: string, value: unknown) => (value === Infinity ? Number.MAX_SAFE_INTEGER : value);
  const json = name.startsWith("truncate") ? JSON.stringify(parameters, finite) : toJson(parameters);
  return JSON.parse(host.modules.helper(name, json));
}

/** Waits for the host, or drops the work and throws once `signal` aborts. */
export function abortable<T>(start: () => Pending<T>, signal: Maybe<AbortSignal | null>): Promise<T> {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const pending = start();
    const abort = () => {
      pending.cancel();
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    pending.then(resolve, reject).finally(() => signal?.removeEventListener("abort", abort));
  });
}
