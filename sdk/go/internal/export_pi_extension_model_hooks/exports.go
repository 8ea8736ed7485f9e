// Package export_pi_extension_model_hooks is what the generated entry points of model-hooks call.
package export_pi_extension_model_hooks

import "pi/internal/forward"

// The hooks, which differ only in name.
var (
	Route                = forward.Hook("route")
	CacheWarmingDecision = forward.Hook("cache_warming_decision")
)
