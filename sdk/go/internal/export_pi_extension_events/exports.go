// Package export_pi_extension_events is what the generated entry points of events call.
package export_pi_extension_events

import (
	wit "go.bytecodealliance.org/pkg/wit/types"

	types "pi/bindings/pi_extension_types"
)

// OnEvent is set by package pi.
var OnEvent func(call types.Call, name, payload string) wit.Result[wit.Unit, types.Error]
