// Reads JSON in each way that the C SDK can, and crashes on request.

#include <unistd.h>

#include "pi.h"

static pi_result read_values(const char *json) {
  const char *list = pi_json_get(pi_json_get(json, "nested"), "list");
  return pi_ok("%s %d %g %s", pi_json_quote(pi_json_string(json, "text", "")),
               pi_json_bool(json, "on", false), pi_json_number(pi_json_at(list, 1), NULL, 7),
               pi_json_at(list, 2) ? "present" : "absent");
}

static pi_result fall_over(void) { __builtin_trap(); }

static pi_result crash(const char *json) { return fall_over(); }

static pi_result save(const char *json) {
  pi_result written = pi_write_file("saved.txt", "text");
  if (written.failed) return written;
  return access("saved.txt", F_OK) ? pi_error("libc doesn't find it") : pi_ok("%d", pi_confirm("Sure?", ""));
}

void pi_setup(void) {
  pi_name("conformance");
  pi_tool("values", "Read values.", PI_JSON({"type" : "object"}), read_values);
  pi_optional("write:.", "To save");
  pi_tool("save", "Write and ask.", PI_JSON({"type" : "object"}), save);
  pi_tool("crash", "Crash.", PI_JSON({"type" : "object"}), crash);
}
