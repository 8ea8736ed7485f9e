// What a handler can ask of pi.

#include <string.h>

#include "internal.h"

// A synchronous call can't wait for two things, so a sleep looks for cancellation this often.
static const uint64_t SLEEP_SLICE_MS = 100;

pi_result pi_take_error(pi_extension_types_error_t *error) {
  pi_result result = {.text = pi_copy(error->message.ptr, error->message.len), .failed = true};
  pi_extension_types_error_free(error);
  return result;
}

void pi_update(const char *text) {
  pi_extension_types_content_t content = {PI_EXTENSION_TYPES_CONTENT_TEXT, {.text = pi_lend(text)}};
  pi_extension_calls_update(pi_call_id(), &(pi_extension_types_tool_output_t){.content = {&content, 1}});
}

void pi_emit(const char *event) {
  bindings_string_t json = pi_lend(event);
  pi_extension_calls_emit(pi_call_id(), &json);
}

bool pi_is_cancelled(void) { return pi_extension_calls_is_cancelled(pi_call_id()); }

bool pi_sleep(uint64_t milliseconds) {
  while (milliseconds > 0 && !pi_is_cancelled()) {
    uint64_t slice = milliseconds < SLEEP_SLICE_MS ? milliseconds : SLEEP_SLICE_MS;
    pi_extension_clock_sleep(slice);
    milliseconds -= slice;
  }
  return !pi_is_cancelled();
}

static const char *flag_json(const char *name) {
  bindings_string_t flag = pi_lend(name), value;
  return pi_extension_environment_flag(&flag, &value) ? pi_take(&value) : NULL;
}

bool pi_switch_is_on(const char *name) { return pi_json_bool(flag_json(name), NULL, false); }

const char *pi_flag_value(const char *name) { return pi_json_string(flag_json(name), NULL, NULL); }

void pi_notify(const char *message) {
  bindings_string_t text = pi_lend(message);
  pi_extension_ui_notify(&text, PI_EXTENSION_UI_SEVERITY_INFO);
}

void pi_set_status(const char *key, const char *text) {
  bindings_string_t slot = pi_lend(key), status = pi_lend(text);
  pi_extension_ui_set_status(&slot, text ? &status : NULL);
}

bool pi_confirm(const char *title, const char *message) {
  pi_extension_ui_dialog_t dialog = {.title = pi_lend(title), .call = {true, pi_call_id()}};
  bindings_string_t question = pi_lend(message);
  return pi_extension_ui_confirm(&dialog, &question);
}

pi_result pi_read_file(const char *path) {
  bindings_string_t name = pi_lend(path);
  bindings_list_u8_t bytes;
  pi_extension_types_error_t error;
  if (!pi_extension_files_read(&name, 0, NULL, &bytes, &error)) return pi_take_error(&error);
  return (pi_result){.text = pi_take_bytes(&bytes)};
}

pi_result pi_write_file(const char *path, const char *text) {
  bindings_string_t name = pi_lend(path);
  bindings_list_u8_t bytes = {(uint8_t *)text, strlen(text)};
  pi_extension_files_write_mode_t mode = {.tag = PI_EXTENSION_FILES_WRITE_MODE_REPLACE};
  pi_extension_types_error_t error;
  return pi_extension_files_write(&name, &bytes, &mode, &error) ? PI_DONE : pi_take_error(&error);
}
