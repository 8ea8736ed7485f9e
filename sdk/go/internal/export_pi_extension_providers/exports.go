// Package export_pi_extension_providers is what the generated entry points of providers call.
package export_pi_extension_providers

import "pi/internal/forward"

// A provider's own code.
var (
	Generate   = forward.Generators.Call
	ListModels = forward.ModelLists.CallAlone
	SignIn     = forward.SignIns.CallAlone
	Refresh    = forward.Refreshers.Call
	ApiKey     = forward.Keys.Call
)
