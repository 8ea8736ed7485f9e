// Keeps what the extension registers.

#include <string.h>

#include "internal.h"

typedef pi_extension_manifest_offer_t offer_t;

#define OFFER(KIND, member, value) offer((offer_t){PI_EXTENSION_MANIFEST_OFFER_##KIND, {.member = (value)}})

typedef struct {
  int role;
  char *name;
  pi_any_handler handler;
} entry;

static struct {
  entry *ptr;
  size_t len;
} entries;

static struct {
  pi_handler *ptr;
  size_t len;
} starts;

static pi_extension_manifest_description_t description;
static bool is_set_up, is_running;

static entry *find(int role, const char *name) {
  for (size_t i = 0; i < entries.len; i++) {
    if (entries.ptr[i].role == role && strcmp(entries.ptr[i].name, name) == 0) return &entries.ptr[i];
  }
  return NULL;
}

pi_any_handler pi_find(int role, const char *name) {
  const entry *found = find(role, name);
  return found ? found->handler : (pi_any_handler){NULL};
}

static void keep_any(int role, const char *name, pi_any_handler handler) {
  entry *found = find(role, name);
  if (found) {
    found->handler = handler;
  } else {
    entry added = {role, strdup(name), handler};
    APPEND(entries, added);
  }
}

static void keep(pi_role role, const char *name, pi_handler handler) {
  keep_any(role, name, (pi_any_handler){handler});
}

static pi_result offer(offer_t offered) {
  if (!is_running) {
    APPEND(description.offers, offered);
    return PI_DONE;
  }
  pi_extension_types_error_t error;
  bool added = pi_extension_registry_register(&offered, &error);
  pi_extension_manifest_offer_free(&offered);
  return added ? PI_DONE : pi_take_error(&error);
}

// The bindings free the description once it is returned, so each request for it sets up afresh.
pi_extension_manifest_description_t pi_describe(void) {
  description = (pi_extension_manifest_description_t){0};
  starts.len = 0;
  pi_setup();
  is_set_up = true;
  return description;
}

pi_result pi_start(void) {
  if (!is_set_up) pi_describe();
  is_running = true;
  pi_result result = PI_DONE;
  for (size_t i = 0; i < starts.len && !result.failed; i++) result = starts.ptr[i]("");
  return result;
}

static void ask(const char *name, const char *reason, bool required) {
  pi_extension_manifest_permission_t permission = {pi_give(name), pi_give(reason), required};
  APPEND(description.permissions, permission);
}

void pi_name(const char *name) { description.name = pi_give(name); }

void pi_require(const char *permission, const char *reason) { ask(permission, reason, true); }

void pi_optional(const char *permission, const char *reason) { ask(permission, reason, false); }

void pi_eager(void) { description.eager = true; }

void pi_on_start(pi_handler start) { APPEND(starts, start); }

pi_result pi_tool(const char *name, const char *about, const char *schema, pi_handler run) {
  return pi_tool_with((pi_tool_spec){.name = name, .description = about, .schema = schema, .run = run});
}

// The options of a tool that prepares its arguments.
static const char *preparing(const char *options) {
  const char *keys = options ? strchr(options, '"') : NULL;
  return keys ? pi_format("{\"preparesArguments\": true, %s", keys) : "{\"preparesArguments\": true}";
}

pi_result pi_tool_with(pi_tool_spec spec) {
  keep(ROLE_TOOL, spec.name, spec.run);
  keep(ROLE_PREPARE, spec.name, spec.prepare);
  bindings_option_string_t options = pi_give_optional(spec.prepare ? preparing(spec.options) : spec.options);
  pi_extension_manifest_tool_t tool = {
      .name = pi_give(spec.name),
      .label = pi_give_optional(spec.label),
      .description = pi_give(spec.description),
      .parameters = pi_give(spec.schema),
      .options = {options.is_some, options.val},
  };
  return OFFER(TOOL, tool, tool);
}

pi_result pi_command(const char *name, const char *about, pi_handler run) {
  return pi_command_with((pi_command_spec){.name = name, .description = about, .run = run});
}

pi_result pi_command_with(pi_command_spec spec) {
  keep(ROLE_COMMAND, spec.name, spec.run);
  keep(ROLE_COMPLETE, spec.name, spec.complete);
  pi_extension_manifest_command_t command = {pi_give(spec.name), pi_give(spec.description),
                                             spec.complete != NULL};
  return OFFER(COMMAND, command, command);
}

pi_result pi_shortcut(const char *key, const char *about, pi_handler run) {
  keep(ROLE_SHORTCUT, key, run);
  pi_extension_manifest_shortcut_t shortcut = {pi_give(key), pi_give(about)};
  return OFFER(SHORTCUT, shortcut, shortcut);
}

pi_result pi_switch(const char *name, const char *about) {
  pi_extension_manifest_flag_t flag = {
      pi_give(name), pi_give(about), {.tag = PI_EXTENSION_MANIFEST_FLAG_KIND_SWITCH}};
  return OFFER(FLAG, flag, flag);
}

pi_result pi_flag(const char *name, const char *about, const char *fallback) {
  pi_extension_manifest_flag_kind_t kind = {PI_EXTENSION_MANIFEST_FLAG_KIND_TEXT,
                                            {.text = pi_give_optional(fallback)}};
  pi_extension_manifest_flag_t flag = {pi_give(name), pi_give(about), kind};
  return OFFER(FLAG, flag, flag);
}

pi_result pi_setting(const char *key) { return OFFER(SETTING, setting, pi_give(key)); }

pi_result pi_on(const char *event, pi_handler listen) {
  keep(ROLE_EVENT, event, listen);
  return OFFER(EVENT, event, pi_give(event));
}

pi_result pi_on_tool_call(pi_guard judge) {
  keep_any(ROLE_GUARD, "", (pi_any_handler){.guard = judge});
  return OFFER(HOOK, hook, pi_give("tool_call"));
}

pi_result pi_on_tool_result(pi_reviewer review) {
  keep_any(ROLE_REVIEWER, "", (pi_any_handler){.reviewer = review});
  return OFFER(HOOK, hook, pi_give("tool_result"));
}

pi_result pi_hook(const char *name, pi_handler answer) {
  keep(ROLE_HOOK, name, answer);
  // pi calls these two because of a virtual model and of an answer to user_bash.
  if (strcmp(name, "route") == 0 || strcmp(name, "bash_operations") == 0) return PI_DONE;
  return OFFER(HOOK, hook, pi_give(name));
}

pi_result pi_render(pi_row_kind kind, const char *name, pi_renderer draw) {
  keep_any(kind, name, (pi_any_handler){.renderer = draw});
  pi_extension_manifest_renderer_t renderer = {kind, pi_give(name)};
  return OFFER(RENDERER, renderer, renderer);
}

static pi_result access_token(const char *credential) {
  return pi_ok("%s", pi_json_string(credential, "access", ""));
}

pi_result pi_provider(pi_provider_spec spec) {
  keep(ROLE_GENERATE, spec.id, spec.generate);
  keep(ROLE_LIST_MODELS, spec.id, spec.list_models);
  keep(ROLE_SIGN_IN, spec.id, spec.sign_in);
  keep(ROLE_REFRESH, spec.id, spec.refresh);
  keep(ROLE_API_KEY, spec.id, spec.api_key ? spec.api_key : access_token);
  pi_extension_manifest_provider_t provider = {
      .id = pi_give(spec.id),
      .config = pi_give(spec.config),
      .generates = spec.generate != NULL,
      .lists_models = spec.list_models != NULL,
      .sign_in = pi_give_optional(spec.sign_in ? pi_json_string(spec.config, "name", spec.id) : NULL),
  };
  return OFFER(PROVIDER, provider, provider);
}
