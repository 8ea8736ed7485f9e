#!/bin/sh
# Runs the built extension in pi.
set -eux

test "$(pi ext call . greet '{"name": "Ada"}')" = "Hello, Ada!"
