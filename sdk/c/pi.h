// Write pi extensions in C.
//
// Define pi_setup, and register handlers in it. Calls arrive one at a time. Every string that the
// SDK hands you lasts until the handler returns, and is never yours to free. Whatever this header
// doesn't wrap is in the generated "bindings.h", which it includes.

#ifndef PI_H
#define PI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bindings.h"

#define PI_PRINTF __attribute__((format(printf, 1, 2)))

// What a handler returns, and what a request to pi gives back.
typedef struct {
  // The output or the error's message; NULL for nothing to say.
  const char *text;
  bool failed;
  // With `failed`, from a guard: the run ends too.
  bool ends_run;
} pi_result;

// Success with nothing to say: a guard allows the call, and a hook changes nothing.
#define PI_DONE ((pi_result){.text = NULL})

// Success with a text: a tool's output, or a hook's answer in JSON.
pi_result pi_ok(const char *format, ...) PI_PRINTF;
// A failure. From a guard it blocks the call, with this reason.
pi_result pi_error(const char *format, ...) PI_PRINTF;
// From a guard: blocks the call and ends the run.
pi_result pi_end_run(const char *format, ...) PI_PRINTF;
// Formats a string that lasts until the handler returns.
const char *pi_format(const char *format, ...) PI_PRINTF;

// Gets a tool's arguments or an event's or hook's payload as JSON, or the text after a command.
// Where there is nothing to get, as for a shortcut, it gets "".
typedef pi_result (*pi_handler)(const char *input);

// A tool call or `!` command that is about to run, or has run.
typedef struct {
  const char *id;
  const char *name;
  // As JSON.
  const char *arguments;
  // The tool call that made this one, or NULL.
  const char *parent_id;
  // The argument that a shell will run, or NULL.
  const char *shell_text;
  // The paths in its arguments, absolute and with links resolved.
  const char *const *paths;
  size_t path_count;
  bool from_user;
} pi_tool_call;

// Returns PI_DONE, pi_error, pi_end_run, or pi_ok with new arguments in JSON, which needs `steer`.
typedef pi_result (*pi_guard)(const pi_tool_call *call);
// Returns PI_DONE, or a text or an error to replace the result's content, which needs `steer`.
typedef pi_result (*pi_reviewer)(const pi_tool_call *call, pi_result result);
// Gets a row of the transcript as JSON. Returns its lines, or PI_DONE to leave it to pi.
typedef pi_result (*pi_renderer)(const char *row, uint32_t width);

typedef enum { PI_TOOL_CALL_ROW, PI_TOOL_RESULT_ROW, PI_MESSAGE_ROW, PI_ENTRY_ROW } pi_row_kind;

typedef struct {
  const char *name, *description, *schema;
  pi_handler run;
  // The rest may be NULL. `options` is JSON, as in the contract's `tool`.
  const char *label, *options;
  // Repairs arguments before they are checked against the schema.
  pi_handler prepare;
} pi_tool_spec;

typedef struct {
  const char *name, *description;
  pi_handler run;
  // May be NULL. Returns a line for each suggestion: its value, and after a tab any description.
  pi_handler complete;
} pi_command_spec;

typedef struct {
  // `config` is JSON, as in models.json. Its `name` is shown in /login.
  const char *id, *config;
  // Those of the contract's `providers`. Any may be NULL, and the key is then the credential's `access`.
  pi_handler generate, list_models, sign_in, refresh, api_key;
} pi_provider_spec;

// Setting up

// Yours to define. It only registers things, since it first runs with no capabilities.
void pi_setup(void);

// Names the extension.
void pi_name(const char *name);
// Asks for a permission without which the extension won't run.
void pi_require(const char *permission, const char *reason);
// Names a permission that is asked for at first use.
void pi_optional(const char *permission, const char *reason);
// Starts the extension with pi, and not when one of its offers is first used.
void pi_eager(void);
// Runs once in each instance, before any other handler.
void pi_on_start(pi_handler start);

// Offers
//
// A handler may call these too, which adds the offer at once or replaces the one of that name.
// Only then can they fail.

// Offers a tool. pi checks its arguments against the JSON Schema before each call.
pi_result pi_tool(const char *name, const char *description, const char *schema, pi_handler run);
pi_result pi_tool_with(pi_tool_spec tool);
// Offers `/name`.
pi_result pi_command(const char *name, const char *description, pi_handler run);
pi_result pi_command_with(pi_command_spec command);
// Offers a key, such as "ctrl+alt+m".
pi_result pi_shortcut(const char *key, const char *description, pi_handler run);
// Offer `--name`, and `--name VALUE`.
pi_result pi_switch(const char *name, const char *description);
pi_result pi_flag(const char *name, const char *description, const char *fallback);
// Names a key of settings.json that pi_extension_environment_set_setting may write.
pi_result pi_setting(const char *key);
// Listens for an event, such as "turn_end" or "bus:CHANNEL".
pi_result pi_on(const char *event, pi_handler listen);
// Judges each tool call. Needs `conversation`.
pi_result pi_on_tool_call(pi_guard judge);
// Sees each result before the model. Needs `conversation`.
pi_result pi_on_tool_result(pi_reviewer review);
// Answers any other hook, such as "input". hooks.wit has its payload, answers and permissions.
pi_result pi_hook(const char *name, pi_handler answer);
// Draws the rows of a tool or a `customType`.
pi_result pi_render(pi_row_kind kind, const char *name, pi_renderer draw);
// Adds a source of models.
pi_result pi_provider(pi_provider_spec provider);

// Turns JSON written as it is into a string.
#define PI_JSON(...) #__VA_ARGS__

// In a handler

// Shows a tool's output so far, in place of the last update.
void pi_update(const char *text);
// Gives a tool's result JSON for renderers and hooks, which the model never sees.
void pi_set_details(const char *json);
// Adds a picture to a tool's result.
void pi_add_image(const char *mime_type, const char *base64);
// Sends one event in JSON from a provider's `generate` or `sign_in`, or output from "bash_operations".
void pi_emit(const char *event);
// Whether the call has been cancelled. If so, return within two seconds.
bool pi_is_cancelled(void);
// Waits. Returns false, early, if the call is cancelled.
bool pi_sleep(uint64_t milliseconds);
// Whether a switch was given, and the value of a flag.
bool pi_switch_is_on(const char *name);
const char *pi_flag_value(const char *name);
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

// For calling "bindings.h"

// The id of the running call.
uint64_t pi_call_id(void);
// A string to pass to pi. Bytes that aren't UTF-8 would trap, so they become '?'.
bindings_string_t pi_lend(const char *text);
// These free what pi returned, and give it as a string of the SDK's or as a failed result.
const char *pi_take(bindings_string_t *text);
const char *pi_take_bytes(bindings_list_u8_t *bytes);
pi_result pi_take_error(pi_extension_types_error_t *error);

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
