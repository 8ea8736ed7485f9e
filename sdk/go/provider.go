package pi

import (
	"cmp"
	"encoding/json"

	wit "go.bytecodealliance.org/pkg/wit/types"

	manifest "pi/bindings/pi_extension_manifest"
	"pi/internal/forward"
)

// Credential is what a sign-in leaves in auth.json: access, refresh, expires and any more.
type Credential = map[string]any

// ProviderSpec is a source of models. Its functions are those of the contract's providers, and all are
// optional. Generate and SignIn report with Call.Emit.
type ProviderSpec struct {
	ID string
	// Config is as in models.json. Its name is shown in /login.
	Config     map[string]any
	Generate   func(call Call, request json.RawMessage) error
	ListModels func(Call) (any, error)
	SignIn     func(Call) (Credential, error)
	Refresh    func(Call, Credential) (Credential, error)
	// APIKey is needed only where the key is not the credential's access.
	APIKey func(Call, Credential) (string, error)
}

// Provider adds a source of models.
func Provider(spec ProviderSpec) {
	provider := manifest.Provider{Id: spec.ID, Config: encode(spec.Config)}
	if spec.Generate != nil {
		provider.Generates = true
		handle(forward.Generators, spec.ID, decoding(silent(spec.Generate)))
	}
	if spec.ListModels != nil {
		provider.ListsModels = true
		handle(forward.ModelLists, spec.ID, converting(alone(spec.ListModels), encode))
	}
	if spec.SignIn != nil {
		name, _ := spec.Config["name"].(string)
		provider.SignIn = wit.Some(cmp.Or(name, spec.ID))
		handle(forward.SignIns, spec.ID, converting(alone(spec.SignIn), encode))
	}
	if spec.Refresh != nil {
		handle(forward.Refreshers, spec.ID, decoding(converting(spec.Refresh, encode)))
	}
	if spec.APIKey == nil {
		spec.APIKey = func(_ Call, credential Credential) (string, error) { return credential["access"].(string), nil }
	}
	handle(forward.Keys, spec.ID, decoding(converting(spec.APIKey, valid)))
	offer(manifest.MakeOfferProvider(provider))
}

// alone gives an empty input to a handler that takes none.
func alone[Output any](run func(Call) (Output, error)) func(Call, wit.Unit) (Output, error) {
	return func(call Call, _ wit.Unit) (Output, error) { return run(call) }
}
