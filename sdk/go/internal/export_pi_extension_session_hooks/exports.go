// Package export_pi_extension_session_hooks is what the generated entry points of session-hooks call.
package export_pi_extension_session_hooks

import "pi/internal/forward"

// The hooks, which differ only in name.
var (
	ProjectTrust         = forward.Hook("project_trust")
	ResourcesDiscover    = forward.Hook("resources_discover")
	SessionBeforeSwitch  = forward.Hook("session_before_switch")
	SessionBeforeFork    = forward.Hook("session_before_fork")
	SessionBeforeCompact = forward.Hook("session_before_compact")
	SessionBeforeTree    = forward.Hook("session_before_tree")
)
