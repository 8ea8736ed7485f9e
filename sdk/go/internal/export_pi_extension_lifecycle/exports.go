// Package export_pi_extension_lifecycle is what the generated entry points of lifecycle call.
package export_pi_extension_lifecycle

import (
	"os"

	wit "go.bytecodealliance.org/pkg/wit/types"

	environment "pi/bindings/pi_extension_environment"
	manifest "pi/bindings/pi_extension_manifest"
	types "pi/bindings/pi_extension_types"
)

// Describe is set by package pi.
var Describe func() manifest.Description

// Start lets package os take relative paths. If the folder is gone, they fail when they are used.
func Start(wit.Option[string]) wit.Result[wit.Unit, types.Error] {
	_ = os.Chdir(environment.Info().Cwd)
	return wit.Ok[wit.Unit, types.Error](wit.Unit{})
}
