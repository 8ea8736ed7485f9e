// Package export_pi_extension_run_hooks is what the generated entry points of run-hooks call.
package export_pi_extension_run_hooks

import "pi/internal/forward"

// The hooks, which differ only in name.
var (
	Input             = forward.Hook("input")
	BeforeAgentStart  = forward.Hook("before_agent_start")
	Context           = forward.Hook("context")
	ContextWithSystem = forward.Hook("context_with_system")
	MessageEnd        = forward.Hook("message_end")
	TurnEnd           = forward.Hook("turn_end")
	AgentBeforeSettle = forward.Hook("agent_before_settle")
)
