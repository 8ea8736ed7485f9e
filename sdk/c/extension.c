// Keeps what pi_setup registers, and forwards the contract's exports to it.

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

typedef pi_extension_types_call_t call_t;
typedef pi_extension_types_error_t failure_t;
typedef pi_extension_manifest_offer_t offer_t;
typedef exports_pi_extension_run_hooks_option_json_t answer_t;

typedef struct entry {
  struct entry *next;
  uint8_t kind;
  char *name;
  pi_handler handler;
} entry;

static pi_extension_manifest_description_t description;
static entry *entries;
static pi_guard guard;
static uint64_t call_id;

// The bindings refer to the object file that would carry the world's type. wasm-tools adds that instead.
void __component_type_object_force_link_bindings(void) {}

#define APPEND(list, item) \
  do { \
    (list).ptr = realloc((list).ptr, ((list).len + 1) * sizeof(item)); \
    if (!(list).ptr) abort(); \
    (list).ptr[(list).len++] = (item); \
  } while (0)

static void add(const char *name, pi_handler handler, offer_t offer) {
  APPEND(description.offers, offer);
  entry *added = malloc(sizeof(entry));
  if (!added) abort();
  *added = (entry){entries, offer.tag, strdup(name), handler};
  entries = added;
}

static void ask(const char *name, const char *reason, bool required) {
  pi_extension_manifest_permission_t permission = {pi_give(name), pi_give(reason), required};
  APPEND(description.permissions, permission);
}

void pi_name(const char *name) { description.name = pi_give(name); }

void pi_require(const char *permission, const char *reason) { ask(permission, reason, true); }

void pi_optional(const char *permission, const char *reason) { ask(permission, reason, false); }

void pi_tool(const char *name, const char *about, const char *schema, pi_handler run) {
  pi_extension_manifest_tool_t tool = {
      .name = pi_give(name), .description = pi_give(about), .parameters = pi_give(schema)};
  add(name, run, (offer_t){PI_EXTENSION_MANIFEST_OFFER_TOOL, {.tool = tool}});
}

void pi_command(const char *name, const char *about, pi_handler run) {
  pi_extension_manifest_command_t command = {pi_give(name), pi_give(about), false};
  add(name, run, (offer_t){PI_EXTENSION_MANIFEST_OFFER_COMMAND, {.command = command}});
}

void pi_on(const char *event, pi_handler listen) {
  add(event, listen, (offer_t){PI_EXTENSION_MANIFEST_OFFER_EVENT, {.event = pi_give(event)}});
}

void pi_hook(const char *name, pi_handler answer) {
  add(name, answer, (offer_t){PI_EXTENSION_MANIFEST_OFFER_HOOK, {.hook = pi_give(name)}});
}

void pi_on_tool_call(pi_guard judge) {
  guard = judge;
  pi_hook("tool_call", NULL);
}

uint64_t pi_call_id(void) { return call_id; }

// Starts a call. The strings of the one before are no longer in use.
static void enter(call_t *call) {
  pi_release_scratch();
  call_id = call->id;
  pi_extension_types_call_free(call);
}

static pi_result dispatch(uint8_t kind, const char *name, bindings_string_t *input) {
  const char *text = pi_take(input);
  for (const entry *at = entries; at; at = at->next) {
    if (at->kind == kind && at->handler && strcmp(at->name, name) == 0) return at->handler(text);
  }
  return pi_error("There is no handler for %s.", name);
}

static bool succeeded(pi_result result, failure_t *error) {
  if (result.failed) *error = (failure_t){.message = pi_give(result.text)};
  return !result.failed;
}

// The bindings free the description once it is returned, so each request for it sets up afresh.
void exports_pi_extension_lifecycle_describe(pi_extension_manifest_description_t *ret) {
  description = (pi_extension_manifest_description_t){0};
  pi_setup();
  *ret = description;
}

bool exports_pi_extension_lifecycle_start(bindings_string_t *data, failure_t *error) {
  // Lets fopen take relative paths. If the folder is gone, they fail when they are used.
  pi_extension_environment_facts_t facts;
  pi_extension_environment_info(&facts);
  chdir(pi_copy(facts.cwd.ptr, facts.cwd.len));
  pi_extension_environment_facts_free(&facts);
  if (!entries) pi_setup();
  return true;
}

bool exports_pi_extension_tools_execute(call_t *call, bindings_string_t *name, bindings_string_t *id,
                                        bindings_string_t *arguments, pi_extension_types_tool_output_t *ret,
                                        failure_t *error) {
  enter(call);
  bindings_string_free(id);
  pi_result result = dispatch(PI_EXTENSION_MANIFEST_OFFER_TOOL, pi_take(name), arguments);
  if (!succeeded(result, error)) return false;
  pi_extension_types_content_t content = {PI_EXTENSION_TYPES_CONTENT_TEXT, {.text = pi_give(result.text)}};
  *ret = (pi_extension_types_tool_output_t){0};
  APPEND(ret->content, content);
  return true;
}

bool exports_pi_extension_commands_run(call_t *call, bindings_string_t *name, bindings_string_t *arguments,
                                       failure_t *error) {
  enter(call);
  return succeeded(dispatch(PI_EXTENSION_MANIFEST_OFFER_COMMAND, pi_take(name), arguments), error);
}

bool exports_pi_extension_events_on_event(call_t *call, bindings_string_t *name, bindings_string_t *payload,
                                          failure_t *error) {
  enter(call);
  return succeeded(dispatch(PI_EXTENSION_MANIFEST_OFFER_EVENT, pi_take(name), payload), error);
}

// A NUL would end the string early, and hide the rest from the guard.
static const char *copy(bindings_string_t text) {
  char *copied = pi_copy(text.ptr, text.len);
  for (size_t i = 0; i < text.len; i++) {
    if (!copied[i]) copied[i] = '?';
  }
  return copied;
}

bool exports_pi_extension_guards_tool_call(call_t *call, exports_pi_extension_guards_invocation_t *invocation,
                                           exports_pi_extension_guards_verdict_t *ret, failure_t *error) {
  enter(call);
  const char **paths = pi_scratch(invocation->paths.len * sizeof(char *));
  for (size_t i = 0; i < invocation->paths.len; i++) paths[i] = copy(invocation->paths.ptr[i]);
  pi_tool_call seen = {
      .name = copy(invocation->name),
      .arguments = copy(invocation->arguments),
      .shell_text = invocation->shell_text.is_some ? copy(invocation->shell_text.val) : NULL,
      .paths = paths,
      .path_count = invocation->paths.len,
      .from_user = invocation->from_user,
  };
  exports_pi_extension_guards_invocation_free(invocation);
  pi_result verdict = guard(&seen);
  ret->tag =
      verdict.failed ? EXPORTS_PI_EXTENSION_GUARDS_VERDICT_BLOCK : EXPORTS_PI_EXTENSION_GUARDS_VERDICT_ALLOW;
  if (verdict.failed) ret->val.block = pi_give(verdict.text);
  return true;
}

static bool run_hook(const char *name, call_t *call, bindings_string_t *event, answer_t *ret,
                     failure_t *error) {
  enter(call);
  pi_result result = dispatch(PI_EXTENSION_MANIFEST_OFFER_HOOK, name, event);
  if (!succeeded(result, error)) return false;
  *ret = (answer_t){result.text != NULL, pi_give(result.text)};
  return true;
}

#define RUN_HOOK(name) \
  bool exports_pi_extension_run_hooks_##name(call_t *call, bindings_string_t *event, answer_t *ret, \
                                             failure_t *error) { \
    return run_hook(#name, call, event, ret, error); \
  }

RUN_HOOK(input)
RUN_HOOK(before_agent_start)
RUN_HOOK(context)
RUN_HOOK(context_with_system)
RUN_HOOK(message_end)
RUN_HOOK(turn_end)
RUN_HOOK(agent_before_settle)

// An interface is exported whole, but pi calls only what was offered, and this SDK offers none of the rest.

static bool not_offered(failure_t *error) {
  return succeeded(pi_error("The C SDK doesn't forward this hook."), error);
}

bool exports_pi_extension_tools_prepare_arguments(call_t *call, bindings_string_t *name,
                                                  bindings_string_t *arguments, bindings_string_t *ret,
                                                  failure_t *error) {
  return not_offered(error);
}

bool exports_pi_extension_commands_complete(call_t *call, bindings_string_t *name, bindings_string_t *prefix,
                                            exports_pi_extension_commands_list_completion_t *ret,
                                            failure_t *error) {
  return not_offered(error);
}

bool exports_pi_extension_commands_shortcut(call_t *call, bindings_string_t *key, failure_t *error) {
  return not_offered(error);
}

bool exports_pi_extension_guards_tool_result(call_t *call,
                                             exports_pi_extension_guards_invocation_t *invocation,
                                             pi_extension_types_tool_output_t *output,
                                             exports_pi_extension_guards_option_tool_output_t *ret,
                                             failure_t *error) {
  return not_offered(error);
}

bool exports_pi_extension_guards_user_bash(call_t *call, bindings_string_t *event,
                                           exports_pi_extension_guards_option_json_t *ret, failure_t *error) {
  return not_offered(error);
}
