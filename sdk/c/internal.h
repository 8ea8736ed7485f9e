// What the SDK's own files share.

#ifndef PI_INTERNAL_H
#define PI_INTERNAL_H

#include "bindings.h"
#include "pi.h"

// Zeroed memory that lasts until pi_release_scratch.
void *pi_scratch(size_t size);
void pi_release_scratch(void);

// A terminated copy, in scratch memory.
char *pi_copy(const void *bytes, size_t length);
// The same for a string from pi, which it frees.
const char *pi_take(bindings_string_t *text);

// A string to pass to pi, in scratch memory. Bytes that aren't UTF-8 would trap, so they become '?'.
bindings_string_t pi_lend(const char *text);
// The same in memory that the bindings free once an export has returned it.
bindings_string_t pi_give(const char *text);

#endif
