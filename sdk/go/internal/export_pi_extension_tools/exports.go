// Package export_pi_extension_tools is what the generated entry points of tools call.
package export_pi_extension_tools

import (
	wit "go.bytecodealliance.org/pkg/wit/types"

	types "pi/bindings/pi_extension_types"
)

// Execute is set by package pi.
var Execute func(call types.Call, name, id, arguments string) wit.Result[types.ToolOutput, types.Error]

// PrepareArguments is never offered.
func PrepareArguments(_ types.Call, _, arguments string) wit.Result[string, types.Error] {
	return wit.Ok[string, types.Error](arguments)
}
