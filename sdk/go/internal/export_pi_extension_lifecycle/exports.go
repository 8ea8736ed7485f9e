// Package export_pi_extension_lifecycle is what the generated entry points of lifecycle call.
package export_pi_extension_lifecycle

import (
	"os"

	wit "go.bytecodealliance.org/pkg/wit/types"

	environment "pi/bindings/pi_extension_environment"
	manifest "pi/bindings/pi_extension_manifest"
	"pi/internal/forward"
)

// Describe returns what the init functions registered.
func Describe() manifest.Description { return forward.Description }

// Start runs once in each instance.
func Start(wit.Option[string]) forward.Result[wit.Unit] {
	// Lets package os take relative paths. If the folder is gone, they fail when they are used.
	_ = os.Chdir(environment.Info().Cwd)
	forward.Running = true
	return forward.Attempt(func() (done wit.Unit, err error) {
		for _, start := range forward.Starts {
			if err := start(); err != nil {
				return done, err
			}
		}
		return done, nil
	})
}
