// One tool and one command.

#include "pi.h"

// clang-format off
static const char GREET_SCHEMA[] = PI_JSON({
  "type": "object",
  "properties": {"name": {"type": "string", "description": "Who to greet."}},
  "required": ["name"]
});
// clang-format on

static pi_result greet(const char *arguments) {
  return pi_ok("Hello, %s!", pi_json_string(arguments, "name", ""));
}

static pi_result hello(const char *name) {
  pi_notify(pi_format("Hello, %s!", *name ? name : "world"));
  return PI_DONE;
}

void pi_setup(void) {
  pi_name("my-extension");
  pi_tool("greet", "Greet someone by name.", GREET_SCHEMA, greet);
  pi_command("hello", "Say hello", hello);
}
