// Write pi extensions in C.
//
// Define pi_setup, and register handlers in it. Calls arrive one at a time. Every string that the
// SDK hands you lasts until the handler returns, and is never yours to free. Whatever this header
// doesn't wrap is in the generated "bindings.h".

#ifndef PI_H
#define PI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PI_PRINTF __attribute__((format(printf, 1, 2)))

// What a handler returns, and what a request to pi gives back.
typedef struct {
  // The output or the error's message; NULL for nothing to say.
  const char *text;
  bool failed;
} pi_result;

// Success with nothing to say: a guard allows the call, and a hook changes nothing.
#define PI_DONE ((pi_result){NULL, false})

// Success with a text: a tool's output, or a hook's answer in JSON.
pi_result pi_ok(const char *format, ...) PI_PRINTF;
// A failure. From a guard it blocks the call, with this reason.
pi_result pi_error(const char *format, ...) PI_PRINTF;
// Formats a string that lasts until the handler returns.
const char *pi_format(const char *format, ...) PI_PRINTF;

// Gets a tool's arguments or an event's or hook's payload as JSON, or the text after a command.
typedef pi_result (*pi_handler)(const char *input);

// A tool call or `!` command that is about to run.
typedef struct {
  const char *name;
  // As JSON.
  const char *arguments;
  // The argument that a shell will run, or NULL.
  const char *shell_text;
  // The paths in its arguments, absolute and with links resolved.
  const char *const *paths;
  size_t path_count;
  bool from_user;
} pi_tool_call;

typedef pi_result (*pi_guard)(const pi_tool_call *call);

// Setting up

// Yours to define. It only registers things, since it first runs with no capabilities.
void pi_setup(void);

// Names the extension.
void pi_name(const char *name);
// Asks for a permission without which the extension won't run.
void pi_require(const char *permission, const char *reason);
// Names a permission that is asked for at first use.
void pi_optional(const char *permission, const char *reason);
// Offers a tool. pi checks its arguments against the JSON Schema before each call.
void pi_tool(const char *name, const char *description, const char *schema, pi_handler run);
// Offers `/name`.
void pi_command(const char *name, const char *description, pi_handler run);
// Listens for an event, such as "turn_end".
void pi_on(const char *event, pi_handler listen);
// Judges each tool call. Needs `conversation`.
void pi_on_tool_call(pi_guard judge);
// Answers a hook of the contract's `run-hooks`, such as "input". Needs `conversation` and `steer`.
void pi_hook(const char *name, pi_handler answer);

// Turns JSON written as it is into a string.
#define PI_JSON(...) #__VA_ARGS__

// In a handler

// The id of the running call, which some functions of "bindings.h" take.
uint64_t pi_call_id(void);
// Shows a tool's output so far, in place of the last update.
void pi_update(const char *text);
// Whether the call has been cancelled. If so, return within two seconds.
bool pi_is_cancelled(void);
// Waits. Returns false, early, if the call is cancelled.
bool pi_sleep(uint64_t milliseconds);
// Shows a notice.
void pi_notify(const char *message);
// Sets a short text in the footer, or clears it with NULL.
void pi_set_status(const char *key, const char *text);
// Asks a question. With no UI, the answer is no.
bool pi_confirm(const char *title, const char *message);
// Reads a text file. Needs `read:`.
pi_result pi_read_file(const char *path);
// Replaces a file in one step. Needs `write:`.
pi_result pi_write_file(const char *path, const char *text);

// JSON from pi
//
// These read one key of an object. They take NULL for an object with no keys, so they can be nested.

// The value as JSON, or NULL if the key is absent.
const char *pi_json_get(const char *object, const char *key);
// One element of an array as JSON, or NULL past its end.
const char *pi_json_at(const char *array, size_t index);
// With a NULL key, the next three read `json` itself. A value of another type gives the fallback.
const char *pi_json_string(const char *json, const char *key, const char *fallback);
double pi_json_number(const char *json, const char *key, double fallback);
bool pi_json_bool(const char *json, const char *key, bool fallback);
// A text as a JSON string, with its quotes.
const char *pi_json_quote(const char *text);

#endif
