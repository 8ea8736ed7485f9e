// The conformance extension.

#include <string.h>

#include "pi.h"

// clang-format off
static const char COUNT_SCHEMA[] = PI_JSON({
  "type": "object", "properties": {"to": {"type": "integer", "description": "Where to stop."}}, "required": ["to"]
});
static const char PEEK_SCHEMA[] = PI_JSON({
  "type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]
});
static const char FAIL_SCHEMA[] = PI_JSON({"type": "object", "properties": {}});
// clang-format on

static int counts;

static pi_result count(const char *arguments) {
  int to = (int)pi_json_number(arguments, "to", 0);
  counts++;
  for (int number = 1; number <= to; number++) {
    pi_update(pi_format("Counted %d", number));
    if (!pi_sleep(20)) return pi_error("Cancelled.");
  }
  return pi_ok("Counted to %d", to);
}

static pi_result peek(const char *arguments) { return pi_read_file(pi_json_string(arguments, "path", "")); }

static pi_result fail(const char *arguments) { return pi_error("failed on purpose"); }

static pi_result status(const char *text) {
  pi_set_status("conformance", text);
  pi_notify(pi_format("Counts begun: %d", counts));
  return PI_DONE;
}

static pi_result guard(const pi_tool_call *call) {
  bool forbidden = call->shell_text && strstr(call->shell_text, "forbidden");
  return forbidden ? pi_error("That word is not allowed.") : PI_DONE;
}

static pi_result rest(const char *payload) {
  pi_set_status("conformance", "idle");
  return PI_DONE;
}

static pi_result rewrite(const char *prompt) {
  if (strcmp(pi_json_string(prompt, "text", ""), "ping") != 0) return PI_DONE;
  return pi_ok("{\"action\": \"transform\", \"text\": %s}", pi_json_quote("pong"));
}

void pi_setup(void) {
  pi_name("conformance");
  pi_require("read:./open", "To peek at files");
  pi_require("conversation", "To judge commands");
  pi_require("steer", "To rewrite a prompt");
  pi_tool("count", "Count slowly.", COUNT_SCHEMA, count);
  pi_tool("peek", "Read a file.", PEEK_SCHEMA, peek);
  pi_tool("fail", "Fail.", FAIL_SCHEMA, fail);
  pi_command("status", "Set the status", status);
  pi_on_tool_call(guard);
  pi_on("agent_end", rest);
  pi_hook("input", rewrite);
}
