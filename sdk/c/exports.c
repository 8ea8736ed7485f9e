// The contract's exports, which forward to the handlers.

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

typedef bindings_string_t string_t;
typedef pi_extension_types_call_t call_t;
typedef pi_extension_types_error_t failure_t;
typedef pi_extension_types_tool_output_t output_t;
typedef exports_pi_extension_guards_invocation_t invocation_t;

static uint64_t call_id;
// What the running handler has attached to its result.
static output_t attached;

// The bindings refer to the object file that would carry the world's type. wasm-tools adds that instead.
void __component_type_object_force_link_bindings(void) {}

uint64_t pi_call_id(void) { return call_id; }

void pi_set_details(const char *json) {
  if (attached.details.is_some) bindings_string_free(&attached.details.val);
  attached.details.is_some = json != NULL;
  attached.details.val = pi_give(json);
}

void pi_add_image(const char *mime_type, const char *base64) {
  pi_extension_types_content_t image = {PI_EXTENSION_TYPES_CONTENT_IMAGE,
                                        {.image = {pi_give(base64), pi_give(mime_type)}}};
  APPEND(attached.content, image);
}

// A result's text, followed by what was attached.
static output_t output_of(pi_result result) {
  output_t output = attached;
  attached = (output_t){0};
  pi_extension_types_content_t text = {PI_EXTENSION_TYPES_CONTENT_TEXT, {.text = pi_give(result.text)}};
  APPEND(output.content, text);
  memmove(output.content.ptr + 1, output.content.ptr, (output.content.len - 1) * sizeof(text));
  output.content.ptr[0] = text;
  output.is_error = result.failed;
  return output;
}

// Starts a call. What the one before left is no longer in use.
static void enter(call_t *call) {
  pi_release_scratch();
  pi_extension_types_tool_output_free(&attached);
  attached = (output_t){0};
  call_id = call->id;
  pi_extension_types_call_free(call);
}

static pi_result pi_run_handler(pi_role role, const char *name, string_t *input) {
  const char *text = input ? pi_take(input) : "";
  pi_handler handler = pi_find(role, name).plain;
  return handler ? handler(text) : pi_error("There is no handler for %s.", name);
}

static pi_result pi_dispatch(pi_role role, call_t *call, string_t *name, string_t *input) {
  enter(call);
  return pi_run_handler(role, pi_take(name), input);
}

static bool succeeded(pi_result result, failure_t *error) {
  if (result.failed) *error = (failure_t){.message = pi_give(result.text)};
  return !result.failed;
}

static bool answered(pi_result result, string_t *answer, failure_t *error) {
  if (!result.failed) *answer = pi_give(result.text);
  return succeeded(result, error);
}

// Cuts the next line off a text, or returns NULL at its end.
static char *next_line(char **rest) { return *rest && **rest ? strsep(rest, "\n") : NULL; }

static char *editable(const char *text) { return text ? pi_copy(text, strlen(text)) : NULL; }

void exports_pi_extension_lifecycle_describe(pi_extension_manifest_description_t *ret) {
  *ret = pi_describe();
}

bool exports_pi_extension_lifecycle_start(string_t *data, failure_t *error) {
  // An instance never exits, so nothing else would flush what printf wrote.
  setvbuf(stdout, NULL, _IONBF, 0);
  // Lets fopen take relative paths. If the folder is gone, they fail when they are used.
  pi_extension_environment_facts_t facts;
  pi_extension_environment_info(&facts);
  chdir(pi_copy(facts.cwd.ptr, facts.cwd.len));
  pi_extension_environment_facts_free(&facts);
  return succeeded(pi_start(), error);
}

bool exports_pi_extension_tools_execute(call_t *call, string_t *name, string_t *id, string_t *arguments,
                                        output_t *ret, failure_t *error) {
  bindings_string_free(id);
  *ret = output_of(pi_dispatch(ROLE_TOOL, call, name, arguments));
  return true;
}

bool exports_pi_extension_tools_prepare_arguments(call_t *call, string_t *name, string_t *arguments,
                                                  string_t *ret, failure_t *error) {
  return answered(pi_dispatch(ROLE_PREPARE, call, name, arguments), ret, error);
}

bool exports_pi_extension_commands_run(call_t *call, string_t *name, string_t *arguments, failure_t *error) {
  return succeeded(pi_dispatch(ROLE_COMMAND, call, name, arguments), error);
}

bool exports_pi_extension_commands_complete(call_t *call, string_t *name, string_t *prefix,
                                            exports_pi_extension_commands_list_completion_t *ret,
                                            failure_t *error) {
  pi_result result = pi_dispatch(ROLE_COMPLETE, call, name, prefix);
  if (!succeeded(result, error)) return false;
  *ret = (exports_pi_extension_commands_list_completion_t){0};
  for (char *rest = editable(result.text), *line; (line = next_line(&rest));) {
    const char *value = strsep(&line, "\t");
    pi_extension_types_completion_t item = {pi_give(value), pi_give(value), pi_give_optional(line)};
    APPEND(*ret, item);
  }
  return true;
}

bool exports_pi_extension_commands_shortcut(call_t *call, string_t *key, failure_t *error) {
  return succeeded(pi_dispatch(ROLE_SHORTCUT, call, key, NULL), error);
}

bool exports_pi_extension_events_on_event(call_t *call, string_t *name, string_t *payload, failure_t *error) {
  return succeeded(pi_dispatch(ROLE_EVENT, call, name, payload), error);
}

// A NUL would end the string early, and hide the rest from the guard.
static const char *copy(string_t text) {
  char *copied = pi_copy(text.ptr, text.len);
  for (size_t i = 0; i < text.len; i++) {
    if (!copied[i]) copied[i] = '?';
  }
  return copied;
}

static pi_tool_call take_invocation(invocation_t *invocation) {
  const char **paths = pi_scratch(invocation->paths.len * sizeof(char *));
  for (size_t i = 0; i < invocation->paths.len; i++) paths[i] = copy(invocation->paths.ptr[i]);
  pi_tool_call taken = {
      .id = copy(invocation->id),
      .name = copy(invocation->name),
      .arguments = copy(invocation->arguments),
      .parent_id = invocation->parent_id.is_some ? copy(invocation->parent_id.val) : NULL,
      .shell_text = invocation->shell_text.is_some ? copy(invocation->shell_text.val) : NULL,
      .paths = paths,
      .path_count = invocation->paths.len,
      .from_user = invocation->from_user,
  };
  exports_pi_extension_guards_invocation_free(invocation);
  return taken;
}

bool exports_pi_extension_guards_tool_call(call_t *call, invocation_t *invocation,
                                           exports_pi_extension_guards_verdict_t *ret, failure_t *error) {
  enter(call);
  pi_tool_call seen = take_invocation(invocation);
  pi_result verdict = pi_find(ROLE_GUARD, "").guard(&seen);
  if (verdict.failed && verdict.ends_run) {
    ret->tag = EXPORTS_PI_EXTENSION_GUARDS_VERDICT_END_RUN;
    ret->val.end_run = pi_give(verdict.text);
  } else if (verdict.failed) {
    ret->tag = EXPORTS_PI_EXTENSION_GUARDS_VERDICT_BLOCK;
    ret->val.block = pi_give(verdict.text);
  } else if (verdict.text) {
    ret->tag = EXPORTS_PI_EXTENSION_GUARDS_VERDICT_REWRITE;
    ret->val.rewrite = pi_give(verdict.text);
  } else {
    ret->tag = EXPORTS_PI_EXTENSION_GUARDS_VERDICT_ALLOW;
  }
  return true;
}

// The text parts of an output, a line apart.
static const char *text_of(const output_t *output) {
  size_t size = 1;
  for (size_t i = 0; i < output->content.len; i++) {
    if (output->content.ptr[i].tag == PI_EXTENSION_TYPES_CONTENT_TEXT)
      size += output->content.ptr[i].val.text.len + 1;
  }
  char *text = pi_scratch(size), *end = text;
  for (size_t i = 0; i < output->content.len; i++) {
    if (output->content.ptr[i].tag != PI_EXTENSION_TYPES_CONTENT_TEXT) continue;
    if (end != text) *end++ = '\n';
    end = stpcpy(end, copy(output->content.ptr[i].val.text));
  }
  return text;
}

bool exports_pi_extension_guards_tool_result(call_t *call, invocation_t *invocation, output_t *output,
                                             exports_pi_extension_guards_option_tool_output_t *ret,
                                             failure_t *error) {
  enter(call);
  pi_tool_call seen = take_invocation(invocation);
  pi_result given = {.text = text_of(output), .failed = output->is_error};
  // A replacement keeps these.
  attached = (output_t){.details = output->details, .extra = output->extra};
  pi_extension_types_tool_output_free(&(output_t){.content = output->content});
  pi_result replacement = pi_find(ROLE_REVIEWER, "").reviewer(&seen, given);
  ret->is_some = replacement.text != NULL;
  if (ret->is_some) ret->val = output_of(replacement);
  return true;
}

bool exports_pi_extension_ui_hooks_render(call_t *call, pi_extension_manifest_renderer_t *rows, string_t *row,
                                          uint32_t width, exports_pi_extension_ui_hooks_option_lines_t *ret,
                                          failure_t *error) {
  enter(call);
  pi_result drawn = pi_find(rows->kind, pi_take(&rows->name)).renderer(pi_take(row), width);
  if (!succeeded(drawn, error)) return false;
  *ret = (exports_pi_extension_ui_hooks_option_lines_t){.is_some = drawn.text != NULL};
  for (char *rest = editable(drawn.text), *line; (line = next_line(&rest));) APPEND(ret->val, pi_give(line));
  return true;
}

// Each interface has its own name for the optional answer.
#define HOOK(interface, name) \
  bool exports_pi_extension_##interface##_##name(call_t *call, string_t *event, \
                                                 exports_pi_extension_##interface##_option_json_t *ret, \
                                                 failure_t *error) { \
    enter(call); \
    pi_result result = pi_run_handler(ROLE_HOOK, #name, event); \
    ret->is_some = result.text != NULL; \
    return result.text ? answered(result, &ret->val, error) : succeeded(result, error); \
  }

HOOK(guards, user_bash)
HOOK(run_hooks, input)
HOOK(run_hooks, before_agent_start)
HOOK(run_hooks, context)
HOOK(run_hooks, context_with_system)
HOOK(run_hooks, message_end)
HOOK(run_hooks, turn_end)
HOOK(run_hooks, agent_before_settle)
HOOK(request_hooks, before_provider_request)
HOOK(request_hooks, before_provider_headers)
HOOK(model_hooks, route)
HOOK(model_hooks, cache_warming_decision)
HOOK(tool_hooks, prepare_loadout)
HOOK(tool_hooks, direct_call_error)
HOOK(tool_hooks, bash_operations)
HOOK(session_hooks, project_trust)
HOOK(session_hooks, resources_discover)
HOOK(session_hooks, session_before_switch)
HOOK(session_hooks, session_before_fork)
HOOK(session_hooks, session_before_compact)
HOOK(session_hooks, session_before_tree)
HOOK(ui_hooks, markdown)
HOOK(ui_hooks, autocomplete)
HOOK(ui_hooks, terminal_input)

bool exports_pi_extension_providers_generate(call_t *call, string_t *id, string_t *request,
                                             failure_t *error) {
  return succeeded(pi_dispatch(ROLE_GENERATE, call, id, request), error);
}

bool exports_pi_extension_providers_list_models(call_t *call, string_t *id, string_t *ret, failure_t *error) {
  return answered(pi_dispatch(ROLE_LIST_MODELS, call, id, NULL), ret, error);
}

bool exports_pi_extension_providers_sign_in(call_t *call, string_t *id, string_t *ret, failure_t *error) {
  return answered(pi_dispatch(ROLE_SIGN_IN, call, id, NULL), ret, error);
}

bool exports_pi_extension_providers_refresh(call_t *call, string_t *id, string_t *credential, string_t *ret,
                                            failure_t *error) {
  return answered(pi_dispatch(ROLE_REFRESH, call, id, credential), ret, error);
}

bool exports_pi_extension_providers_api_key(call_t *call, string_t *id, string_t *credential, string_t *ret,
                                            failure_t *error) {
  return answered(pi_dispatch(ROLE_API_KEY, call, id, credential), ret, error);
}
