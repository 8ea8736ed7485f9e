// Package export_pi_extension_guards is what the generated entry points of guards call.
package export_pi_extension_guards

import (
	wit "go.bytecodealliance.org/pkg/wit/types"

	guards "pi/bindings/pi_extension_guards"
	types "pi/bindings/pi_extension_types"
	"pi/internal/forward"
)

// ToolCall judges a call.
func ToolCall(call types.Call, invocation guards.Invocation) forward.Result[guards.Verdict] {
	return forward.Guards.Call(call, "tool_call", invocation)
}

// ToolResult reviews a result.
func ToolResult(
	call types.Call, invocation guards.Invocation, output types.ToolOutput,
) forward.Result[wit.Option[types.ToolOutput]] {
	return forward.Reviewers.Call(call, "tool_result", forward.Review{F0: invocation, F1: output})
}

// UserBash may run a ! command in pi's place.
var UserBash = forward.Hook("user_bash")
