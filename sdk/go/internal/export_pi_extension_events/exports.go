// Package export_pi_extension_events is what the generated entry points of events call.
package export_pi_extension_events

import "pi/internal/forward"

// OnEvent delivers an event.
var OnEvent = forward.Listeners.Call
