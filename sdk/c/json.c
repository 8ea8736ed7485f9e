// Reads values out of the well-formed JSON that pi sends, and quotes strings.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define SPACE " \t\r\n"

// Skips to where the next value, key or closing bracket starts.
static const char *skip_separators(const char *at) { return at + strspn(at, SPACE ",:"); }

static const char *skip_string(const char *at) {
  for (at++; *at && *at != '"'; at++) {
    if (*at == '\\' && at[1]) at++;
  }
  return *at ? at + 1 : at;
}

static const char *skip_value(const char *at) {
  if (*at == '"') return skip_string(at);
  if (*at != '{' && *at != '[') return *at ? at + 1 + strcspn(at + 1, SPACE ",]}") : at;
  int depth = 0;
  do {
    depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
    at = *at == '"' ? skip_string(at) : at + 1;
  } while (*at && depth > 0);
  return at;
}

static const char *copy_value(const char *at) { return pi_copy(at, (size_t)(skip_value(at) - at)); }

// Reads the digits of the \uXXXX at `*at`, and moves past it.
static uint32_t read_code_unit(const char **at) {
  char digits[5] = {0};
  strncpy(digits, *at + 2, 4);
  *at += 2 + strlen(digits);
  return (uint32_t)strtoul(digits, NULL, 16);
}

static char *write_utf8(char *out, uint32_t code) {
  static const uint8_t LEAD[] = {0x00, 0xc0, 0xe0, 0xf0};
  int following = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *out++ = (char)(LEAD[following] | code >> (6 * following));
  while (following--) *out++ = (char)(0x80 | (code >> (6 * following) & 0x3f));
  return out;
}

static const char *unquote(const char *at) {
  static const char ESCAPES[] = "bfnrt", MEANINGS[] = "\b\f\n\r\t";
  char *text = pi_scratch((size_t)(skip_string(at) - at) + 1), *out = text;
  for (at++; *at && *at != '"';) {
    if (*at != '\\' || !at[1]) {
      *out++ = *at++;
    } else if (at[1] == 'u') {
      uint32_t code = read_code_unit(&at);
      if ((code & 0xfc00) == 0xd800 && strncmp(at, "\\u", 2) == 0) {
        code = 0x10000 + ((code & 0x3ff) << 10) + (read_code_unit(&at) & 0x3ff);
      }
      // A NUL would end the string early, and hide the rest from a guard.
      out = write_utf8(out, code ? code : 0xfffd);
    } else {
      const char *escape = strchr(ESCAPES, at[1]);
      *out++ = escape ? MEANINGS[escape - ESCAPES] : at[1];
      at += 2;
    }
  }
  return text;
}

// Where the key's value starts, or with no key the JSON's own; "" if there is none.
static const char *find(const char *json, const char *key) {
  const char *at = skip_separators(json ? json : "");
  if (!key) return at;
  if (*at != '{') return "";
  for (at = skip_separators(at + 1); *at == '"';) {
    const char *value = skip_separators(skip_string(at));
    if (strcmp(unquote(at), key) == 0) return value;
    at = skip_separators(skip_value(value));
  }
  return "";
}

const char *pi_json_get(const char *object, const char *key) {
  const char *value = find(object, key);
  return *value ? copy_value(value) : NULL;
}

const char *pi_json_at(const char *array, size_t index) {
  const char *at = find(array, NULL);
  if (*at != '[') return NULL;
  for (at = skip_separators(at + 1); *at && *at != ']'; at = skip_separators(skip_value(at))) {
    if (index-- == 0) return copy_value(at);
  }
  return NULL;
}

const char *pi_json_string(const char *json, const char *key, const char *fallback) {
  const char *value = find(json, key);
  return *value == '"' ? unquote(value) : fallback;
}

double pi_json_number(const char *json, const char *key, double fallback) {
  const char *value = find(json, key);
  char *end;
  double number = strtod(value, &end);
  return end == value ? fallback : number;
}

bool pi_json_bool(const char *json, const char *key, bool fallback) {
  const char *value = find(json, key);
  return *value == 't' || (*value != 'f' && fallback);
}

const char *pi_json_quote(const char *text) {
  char *quoted = pi_scratch(strlen(text) * strlen("\\u0000") + sizeof("\"\"")), *out = quoted;
  *out++ = '"';
  for (const char *at = text; *at; at++) {
    if (*at == '"' || *at == '\\' || (uint8_t)*at < ' ') {
      out += sprintf(out, "\\u%04x", *at);
    } else {
      *out++ = *at;
    }
  }
  *out = '"';
  return quoted;
}
