/** `ctx.sessionManager`: a reading view of the host's session. */

import type {
  ExtensionContext,
  SessionEntry,
  SessionHeader,
  SessionTreeNode,
} from "@earendil-works/pi-coding-agent";
import { facts, helper, host, type Maybe } from "../host.ts";
import { seesConversation } from "./subscriptions.ts";

type Projection = ReturnType<ExtensionContext["sessionManager"]["buildSessionProjection"]>;

interface State {
  sessionId: string;
  sessionFile?: string;
  sessionDir?: string;
  sessionName?: string;
  leafId?: string;
  header?: SessionHeader;
  isIdle: boolean;
  hasPendingMessages: boolean;
}

export const state = (): State => JSON.parse(host.session.state());

/** Footers read the whole branch at every frame, so the last answer is kept until the session moves on. */
function cached(selection: Parameters<typeof host.session.entries>[0]): () => SessionEntry[] {
  let last = { version: "", entries: [] as SessionEntry[] };
  return () => {
    const { sessionId, leafId } = state();
    const version = `${sessionId} ${leafId} ${seesConversation()}`;
    if (version !== last.version) last = { version, entries: JSON.parse(host.session.entries(selection)) };
    return [...last.entries];
  };
}

const getEntries = cached("All");
const currentBranch = cached({ Branch: undefined });

function getEntry(id: Maybe<string>): Maybe<SessionEntry> {
  seesConversation();
  return id ? JSON.parse(host.session.entries({ Entry: id }))[0] : undefined;
}

function labels(): Map<string, Maybe<string>> {
  return new Map(
    getEntries().flatMap((entry) =>
      entry.type === "label" ? [[entry.targetId, entry.label ?? undefined]] : [],
    ),
  );
}

function getTree(): SessionTreeNode[] {
  const labelOf = labels();
  const nodes = new Map<string | null, SessionTreeNode>();
  const roots: SessionTreeNode[] = [];
  for (const entry of getEntries()) {
    const node = { entry, children: [], label: labelOf.get(entry.id) };
    nodes.set(entry.id, node);
    (nodes.get(entry.parentId)?.children ?? roots).push(node);
  }
  return roots;
}

/** What the branch that ends at `leafId`, or at the last entry, gives a model. */
export function buildSessionProjection(entries: SessionEntry[], leafId?: string | null): Projection {
  const byId = new Map<Maybe<string | null>, SessionEntry>(entries.map((entry) => [entry.id, entry]));
  const branch: SessionEntry[] = [];
  for (
    let entry = leafId === undefined ? entries.at(-1) : byId.get(leafId);
    entry && byId.delete(entry.id);
    entry = byId.get(entry.parentId)
  ) {
    branch.push(entry);
  }
  return helper("buildSessionProjection", branch.reverse());
}

export function buildContextEntries(entries: SessionEntry[], leafId?: string | null): SessionEntry[] {
  return buildSessionProjection(entries, leafId).entries.map(({ sourceEntry }) => sourceEntry);
}

const reading: ExtensionContext["sessionManager"] = {
  getCwd: () => facts.cwd,
  getSessionDir: () => state().sessionDir ?? "",
  getSessionId: () => state().sessionId,
  getSessionFile: () => state().sessionFile ?? undefined,
  getSessionName: () => state().sessionName ?? undefined,
  getHeader: () => state().header ?? null,
  getLeafId: () => state().leafId ?? null,
  getLeafEntry: () => getEntry(state().leafId),
  getEntry,
  getEntries,
  getTree,
  getLabel: (id) => labels().get(id),
  getBranch(from) {
    if (!from) return currentBranch();
    seesConversation();
    return JSON.parse(host.session.entries({ Branch: from }));
  },
  buildContextEntries: () => buildContextEntries(currentBranch()),
  buildSessionProjection: () => buildSessionProjection(currentBranch()),
};

/** pi's type hides the last two, but scripts use them. */
export const sessionManager = {
  ...reading,
  buildSessionContext: () => buildSessionProjection(currentBranch()),
  isPersisted: () => Boolean(state().sessionFile),
};
