// Package export_pi_extension_guards is what the generated entry points of guards call.
package export_pi_extension_guards

import (
	wit "go.bytecodealliance.org/pkg/wit/types"

	guards "pi/bindings/pi_extension_guards"
	types "pi/bindings/pi_extension_types"
)

// ToolCall is set by package pi.
var ToolCall func(types.Call, guards.Invocation) wit.Result[guards.Verdict, types.Error]

// ToolResult is never offered.
func ToolResult(types.Call, guards.Invocation, types.ToolOutput) wit.Result[wit.Option[types.ToolOutput], types.Error] {
	return wit.Ok[wit.Option[types.ToolOutput], types.Error](wit.None[types.ToolOutput]())
}

// UserBash is never offered.
func UserBash(types.Call, string) wit.Result[wit.Option[string], types.Error] {
	return wit.Ok[wit.Option[string], types.Error](wit.None[string]())
}
