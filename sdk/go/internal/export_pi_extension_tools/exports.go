// Package export_pi_extension_tools is what the generated entry points of tools call.
package export_pi_extension_tools

import (
	types "pi/bindings/pi_extension_types"
	"pi/internal/forward"
)

// Execute runs a tool.
func Execute(call types.Call, name, _, arguments string) forward.Result[types.ToolOutput] {
	return forward.Tools.Call(call, name, arguments)
}

// PrepareArguments repairs a tool's arguments.
var PrepareArguments = forward.Preparers.Call
