/** Draws the transcript rows for which a script has renderers. */

import type {
  EntryRenderer,
  MessageRenderer,
  ToolDefinition,
  ToolRendererResolver,
} from "@earendil-works/pi-coding-agent";
import type { Component } from "@earendil-works/pi-tui";
import { facts, host, type Json, type Maybe, type Renderer } from "../host.ts";
import type { Call } from "./calls.ts";
import { keyHint, keyText } from "./keys.ts";
import type { Loose } from "./subscriptions.ts";
import { tools } from "./tools.ts";
import { theme } from "./ui.ts";

type Renderers = Maybe<Pick<ToolDefinition, "renderCall" | "renderResult">>;
type Row = { state: object; ToolCall?: Component; ToolResult?: Component };

/** A row that is drawn again after this many newer ones starts with fresh state. */
const REMEMBERED_ROWS = 500;

const messageRenderers = new Map<string, MessageRenderer>();
const entryRenderers = new Map<string, EntryRenderer>();
const resolvers: ToolRendererResolver[] = [];
const rows = new Map<string, Row>();

export function registerMessageRenderer(name: string, renderer: MessageRenderer): void {
  host.registry.register({ Renderer: { kind: "Message", name } });
  messageRenderers.set(name, renderer);
}

export function registerEntryRenderer(name: string, renderer: EntryRenderer): void {
  host.registry.register({ Renderer: { kind: "Entry", name } });
  entryRenderers.set(name, renderer);
}

export function registerToolRenderer(resolver: ToolRendererResolver): void {
  // Drawing other tools' rows needs a permission that no other mode has a use for.
  if (facts.mode !== "Tui") return;
  host.registry.register({ Renderer: { kind: "ToolCall", name: "*" } });
  host.registry.register({ Renderer: { kind: "ToolResult", name: "*" } });
  resolvers.push(resolver);
}

function renderersOf(name: string, index = 0): Renderers {
  return index < resolvers.length
    ? resolvers[index](name, () => renderersOf(name, index + 1))
    : tools.get(name);
}

function toolRow(kind: "ToolCall" | "ToolResult", data: Loose, cwd: string): Maybe<Component> {
  const {
    toolCallId,
    toolName,
    args = {},
    result,
    expanded = false,
    isPartial = false,
    isError = false,
  } = data;
  const row = rows.get(toolCallId) ?? { state: {} };
  rows.set(toolCallId, row);
  if (rows.size > REMEMBERED_ROWS) rows.delete(rows.keys().next().value as string);
  const context = {
    ...{ executionStarted: true, argsComplete: true, durationMs: undefined, ...data },
    ...{
      args,
      toolCallId,
      cwd,
      expanded,
      isPartial,
      isError,
      keyText,
      keyHint,
      showImages: false,
      outputPad: 1,
    },
    state: row.state,
    lastComponent: row[kind],
    invalidate: () => host.ui.redraw(toolCallId),
  };
  const renderers = renderersOf(toolName);
  row[kind] =
    kind === "ToolCall"
      ? renderers?.renderCall?.(args, theme, context)
      : renderers?.renderResult?.(result, { expanded, isPartial }, theme, context);
  return row[kind];
}

export function render(call: Call, { kind, name }: Renderer, json: Json, width: number): Maybe<string[]> {
  const data: Loose = JSON.parse(json);
  const options = { expanded: data.expanded ?? false, outputPad: 1, keyText, keyHint };
  const component =
    kind === "Message"
      ? messageRenderers.get(name)?.(data.message, options, theme)
      : kind === "Entry"
        ? entryRenderers.get(name)?.(data.entry, options, theme)
        : toolRow(kind, data, call.cwd);
  return component ? Array.from(component.render(width), String) : undefined;
}
