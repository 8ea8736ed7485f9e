// Package export_pi_extension_commands is what the generated entry points of commands call.
package export_pi_extension_commands

import "pi/internal/forward"

// What the user invokes.
var (
	Run      = forward.Commands.Call
	Complete = forward.Completers.Call
	Shortcut = forward.Shortcuts.CallAlone
)
