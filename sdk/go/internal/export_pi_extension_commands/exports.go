// Package export_pi_extension_commands is what the generated entry points of commands call.
package export_pi_extension_commands

import (
	wit "go.bytecodealliance.org/pkg/wit/types"

	types "pi/bindings/pi_extension_types"
)

// Run is set by package pi.
var Run func(call types.Call, name, arguments string) wit.Result[wit.Unit, types.Error]

// Complete is never offered.
func Complete(types.Call, string, string) wit.Result[[]types.Completion, types.Error] {
	return wit.Ok[[]types.Completion, types.Error](nil)
}

// Shortcut is never offered.
func Shortcut(types.Call, string) wit.Result[wit.Unit, types.Error] {
	return wit.Ok[wit.Unit, types.Error](wit.Unit{})
}
