// What the SDK's own files share.

#ifndef PI_INTERNAL_H
#define PI_INTERNAL_H

#include <stdlib.h>

#include "pi.h"

// Adds an item to a list of the bindings.
#define APPEND(list, item) \
  do { \
    (list).ptr = realloc((list).ptr, ((list).len + 1) * sizeof(item)); \
    if (!(list).ptr) abort(); \
    (list).ptr[(list).len++] = (item); \
  } while (0)

// What a handler is for. The first four are those of pi_row_kind.
typedef enum {
  ROLE_TOOL = PI_ENTRY_ROW + 1,
  ROLE_PREPARE,
  ROLE_COMMAND,
  ROLE_COMPLETE,
  ROLE_SHORTCUT,
  ROLE_EVENT,
  ROLE_HOOK,
  ROLE_GUARD,
  ROLE_REVIEWER,
  ROLE_GENERATE,
  ROLE_LIST_MODELS,
  ROLE_SIGN_IN,
  ROLE_REFRESH,
  ROLE_API_KEY,
} pi_role;

typedef union {
  pi_handler plain;
  pi_guard guard;
  pi_reviewer reviewer;
  pi_renderer renderer;
} pi_any_handler;

// The latest handler with this role and name, or a null one.
pi_any_handler pi_find(int role, const char *name);
// Runs pi_setup, and returns what it registered.
pi_extension_manifest_description_t pi_describe(void);
// Sets up if need be, and runs the handlers of pi_on_start.
pi_result pi_start(void);

// Zeroed memory that lasts until pi_release_scratch.
void *pi_scratch(size_t size);
void pi_release_scratch(void);

// A terminated copy, in scratch memory.
char *pi_copy(const void *bytes, size_t length);

// Like pi_lend, in memory that the bindings free once an export has returned it.
bindings_string_t pi_give(const char *text);
// The same, or none for NULL.
bindings_option_string_t pi_give_optional(const char *text);

#endif
