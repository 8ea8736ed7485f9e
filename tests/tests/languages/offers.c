// Every kind of offer that the conformance extension doesn't make.

#include <stdio.h>
#include <string.h>

#include "pi.h"

#define PIXEL \
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

// clang-format off
#define HOOKS(X) \
  X(user_bash, PI_JSON({"operations": true})) \
  X(before_provider_request, PI_JSON({"set": {"mark": 1}})) \
  X(route, PI_JSON({"model": {"provider": "scripted", "id": "main"}})) \
  X(bash_operations, PI_JSON({"exitCode": 3})) \
  X(before_agent_start, NULL) X(context, NULL) X(context_with_system, NULL) X(message_end, NULL) \
  X(turn_end, NULL) X(agent_before_settle, NULL) X(before_provider_headers, NULL) \
  X(cache_warming_decision, NULL) X(prepare_loadout, NULL) X(direct_call_error, NULL) X(project_trust, NULL) \
  X(resources_discover, NULL) X(session_before_switch, NULL) X(session_before_fork, NULL) \
  X(session_before_compact, NULL) X(session_before_tree, NULL) X(markdown, NULL) X(autocomplete, NULL) \
  X(terminal_input, NULL)

static const char ECHO_SCHEMA[] = PI_JSON({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
static const char ECHO_OPTIONS[] = PI_JSON({"promptSnippet": "Repeats things"});
static const char PARROT[] = PI_JSON({"api": "parrot", "baseUrl": "https://parrot.invalid", "apiKey": "none", "models": [{"id": "polly"}]});
#define SHOP PI_JSON({"name": "Shop account", "api": "openai-completions", "baseUrl": %s, "models": [{"id": "main"}]})
#define DONE PI_JSON({"type": "done", "reason": "stop", "message": {"role": "assistant", "content": [{"type": "text", "text": "I am %s."}]}})
#define CREDENTIAL PI_JSON({"access": "%s", "refresh": "token", "expires": %lld})
// clang-format on

static pi_result watch(const char *name, const char *answer) {
  printf("saw %s.\n", name);
  if (strcmp(name, "bash_operations") == 0) pi_emit(pi_json_quote("from afar"));
  return answer ? pi_ok("%s", answer) : PI_DONE;
}

#define DEFINE(name, answer) \
  static pi_result name(const char *event) { return watch(#name, answer); }
HOOKS(DEFINE)

static pi_result repair(const char *arguments) {
  return pi_ok("{\"text\": %s}", pi_json_get(arguments, "txt"));
}

static pi_result echo(const char *arguments) {
  pi_add_image("image/png", PIXEL);
  pi_set_details("{\"mark\": \"kept\"}");
  return pi_ok("%s", pi_json_string(arguments, "text", ""));
}

static pi_result bracket(const pi_tool_call *call, pi_result result) {
  return strcmp(call->name, "echo") == 0 ? pi_ok("<%s>", result.text) : PI_DONE;
}

static pi_result draw(const char *row, uint32_t width) {
  const char *details = pi_json_get(pi_json_get(row, "result"), "details");
  return pi_ok("first line\ndrew %s wide=%d", pi_json_string(details, "mark", ""), width > 20);
}

static pi_result suggest(const char *typed) { return pi_ok("%simson\tA red\n", typed); }

static pi_result paint(const char *colour) {
  bindings_string_t key = pi_lend("painted"), value = pi_lend(pi_json_quote(colour));
  pi_extension_types_error_t error;
  bool saved =
      pi_extension_environment_set_setting(PI_EXTENSION_ENVIRONMENT_SCOPE_USER, &key, &value, &error);
  return saved ? PI_DONE : pi_take_error(&error);
}

static pi_result press(const char *nothing) {
  pi_notify("Pressed.");
  return PI_DONE;
}

static pi_result generate(const char *request) {
  pi_emit(pi_format(DONE, pi_json_string(pi_json_get(request, "model"), "id", "")));
  return PI_DONE;
}

static pi_result list_models(const char *nothing) {
  return pi_ok("[{\"id\": \"polly\"}, {\"id\": \"kea\"}]");
}

static pi_result sign_in(const char *nothing) { return pi_ok(CREDENTIAL, "stale", 0LL); }

static pi_result refresh(const char *old) {
  return pi_ok(CREDENTIAL, pi_format("%s-fresh", pi_json_string(old, "refresh", "")), 10000000000000LL);
}

static pi_result judge(const pi_tool_call *call) {
  const char *command = call->shell_text ? call->shell_text : "";
  if (strcmp(command, "stop") == 0) return pi_end_run("Stopped.");
  return strcmp(command, "typo") == 0 ? pi_ok("{\"command\": \"echo fixed\"}") : PI_DONE;
}

static pi_result start(const char *nothing) {
  if (pi_switch_is_on("strict")) {
    pi_on_tool_call(judge);
    bindings_string_t provider = pi_lend("router"), id = pi_lend("auto"), definition = pi_lend("{}");
    pi_extension_types_error_t error;
    if (!pi_extension_registry_set_virtual_model(&provider, &id, &definition, &error))
      return pi_take_error(&error);
  }
  if (!pi_flag_value("shop")) return PI_DONE;
  const char *config = pi_format(SHOP, pi_json_quote(pi_flag_value("shop")));
  return pi_provider(
      (pi_provider_spec){.id = "shop", .config = config, .sign_in = sign_in, .refresh = refresh});
}

void pi_setup(void) {
  pi_name("conformance");
  pi_eager();
  pi_on_start(start);
  pi_require("conversation", "To see everything");
  pi_require("steer", "To change it");
  pi_require("ui", "To see keys");
  pi_setting("painted");
  pi_switch("strict", "Guard more");
  pi_flag("shop", "The address of a provider", NULL);
#define REGISTER(name, answer) pi_hook(#name, name);
  HOOKS(REGISTER)
  pi_tool_with((pi_tool_spec){.name = "echo",
                              .schema = ECHO_SCHEMA,
                              .run = echo,
                              .label = "Echo",
                              .options = ECHO_OPTIONS,
                              .prepare = repair});
  pi_on_tool_result(bracket);
  pi_render(PI_TOOL_RESULT_ROW, "echo", draw);
  pi_command_with((pi_command_spec){.name = "paint", .run = paint, .complete = suggest});
  pi_shortcut("alt+m", "", press);
  pi_provider(
      (pi_provider_spec){.id = "parrot", .config = PARROT, .generate = generate, .list_models = list_models});
}
