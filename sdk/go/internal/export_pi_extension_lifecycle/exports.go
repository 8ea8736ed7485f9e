// Package export_pi_extension_lifecycle is what the generated entry points of lifecycle call.
package export_pi_extension_lifecycle

import (
	wit "go.bytecodealliance.org/pkg/wit/types"

	manifest "pi/bindings/pi_extension_manifest"
	types "pi/bindings/pi_extension_types"
)

// Describe is set by package pi.
var Describe func() manifest.Description

// Start has nothing to do, since the init functions have run.
func Start(wit.Option[string]) wit.Result[wit.Unit, types.Error] {
	return wit.Ok[wit.Unit, types.Error](wit.Unit{})
}
