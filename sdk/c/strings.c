// Strings that last for one call.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

typedef struct block {
  struct block *next;
  max_align_t bytes[];
} block;

static block *scratch;

void *pi_scratch(size_t size) {
  block *added = calloc(1, sizeof(block) + size);
  if (!added) abort();
  added->next = scratch;
  scratch = added;
  return added->bytes;
}

void pi_release_scratch(void) {
  while (scratch) {
    block *next = scratch->next;
    free(scratch);
    scratch = next;
  }
}

char *pi_copy(const void *bytes, size_t length) { return memcpy(pi_scratch(length + 1), bytes, length); }

const char *pi_take(bindings_string_t *text) {
  const char *copy = pi_copy(text->ptr, text->len);
  bindings_string_free(text);
  return copy;
}

const char *pi_take_bytes(bindings_list_u8_t *bytes) {
  return pi_take(&(bindings_string_t){bytes->ptr, bytes->len});
}

// The length of the UTF-8 character that starts here, or 0 if none does.
static size_t character_length(const uint8_t *at) {
  if (at[0] < 0x80) return 1;
  if (at[0] < 0xc2 || at[0] > 0xf4) return 0;
  size_t length = at[0] < 0xe0 ? 2 : at[0] < 0xf0 ? 3 : 4;
  for (size_t i = 1; i < length; i++) {
    if ((at[i] & 0xc0) != 0x80) return 0;
  }
  bool overlong = (at[0] == 0xe0 && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90);
  bool out_of_range = (at[0] == 0xed && at[1] > 0x9f) || (at[0] == 0xf4 && at[1] > 0x8f);
  return overlong || out_of_range ? 0 : length;
}

bindings_string_t pi_lend(const char *text) {
  size_t length = text ? strlen(text) : 0;
  uint8_t *bytes = (uint8_t *)pi_copy(text ? text : "", length);
  for (uint8_t *at = bytes; *at; at += character_length(at)) {
    if (!character_length(at)) *at = '?';
  }
  return (bindings_string_t){bytes, length};
}

bindings_string_t pi_give(const char *text) {
  bindings_string_t given;
  bindings_string_dup(&given, (const char *)pi_lend(text).ptr);
  return given;
}

bindings_option_string_t pi_give_optional(const char *text) {
  return text ? (bindings_option_string_t){true, pi_give(text)} : (bindings_option_string_t){0};
}

static const char *format_list(const char *format, va_list arguments) {
  va_list measuring;
  va_copy(measuring, arguments);
  size_t size = (size_t)vsnprintf(NULL, 0, format, measuring) + 1;
  va_end(measuring);
  char *text = pi_scratch(size);
  vsnprintf(text, size, format, arguments);
  return text;
}

// Declares `text`: the `format` of the function that it stands in, filled with the arguments after it.
#define FORMAT_INTO(text) \
  va_list arguments; \
  va_start(arguments, format); \
  const char *text = format_list(format, arguments); \
  va_end(arguments)

const char *pi_format(const char *format, ...) {
  FORMAT_INTO(text);
  return text;
}

pi_result pi_ok(const char *format, ...) {
  FORMAT_INTO(text);
  return (pi_result){.text = text};
}

pi_result pi_error(const char *format, ...) {
  FORMAT_INTO(text);
  return (pi_result){.text = text, .failed = true};
}

pi_result pi_end_run(const char *format, ...) {
  FORMAT_INTO(text);
  return (pi_result){.text = text, .failed = true, .ends_run = true};
}
