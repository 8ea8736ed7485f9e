// Package export_pi_extension_run_hooks is what the generated entry points of run-hooks call.
package export_pi_extension_run_hooks

import (
	wit "go.bytecodealliance.org/pkg/wit/types"

	types "pi/bindings/pi_extension_types"
)

// Result is a hook's answer as JSON, if it has one.
type Result = wit.Result[wit.Option[string], types.Error]

// Answer is set by package pi.
var Answer func(name string, call types.Call, event string) Result

// The hooks, which differ only in name.
var (
	Input             = named("input")
	BeforeAgentStart  = named("before_agent_start")
	Context           = named("context")
	ContextWithSystem = named("context_with_system")
	MessageEnd        = named("message_end")
	TurnEnd           = named("turn_end")
	AgentBeforeSettle = named("agent_before_settle")
)

func named(name string) func(types.Call, string) Result {
	return func(call types.Call, event string) Result { return Answer(name, call, event) }
}
