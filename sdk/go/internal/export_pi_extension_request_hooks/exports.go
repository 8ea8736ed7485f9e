// Package export_pi_extension_request_hooks is what the generated entry points of request-hooks call.
package export_pi_extension_request_hooks

import "pi/internal/forward"

// The hooks, which differ only in name.
var (
	BeforeProviderRequest = forward.Hook("before_provider_request")
	BeforeProviderHeaders = forward.Hook("before_provider_headers")
)
