// Package export_pi_extension_tool_hooks is what the generated entry points of tool-hooks call.
package export_pi_extension_tool_hooks

import "pi/internal/forward"

// The hooks, which differ only in name.
var (
	PrepareLoadout  = forward.Hook("prepare_loadout")
	DirectCallError = forward.Hook("direct_call_error")
	BashOperations  = forward.Hook("bash_operations")
)
