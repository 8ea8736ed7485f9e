// Package pi is for writing pi extensions in Go.
//
// Register handlers in an init function. A handler may register more, which adds the offer at once or
// replaces the one of that name. Calls arrive one at a time, and an error or a panic in a handler fails
// only that call. Whatever this package doesn't wrap is in the generated pi/bindings.
package pi

import (
	"encoding/json"
	"fmt"

	wit "go.bytecodealliance.org/pkg/wit/types"

	environment "pi/bindings/pi_extension_environment"
	manifest "pi/bindings/pi_extension_manifest"
	registry "pi/bindings/pi_extension_registry"
	types "pi/bindings/pi_extension_types"
	_ "pi/bindings/wit_exports" // The component's entry points.
	"pi/internal/forward"
)

// Name names the extension.
func Name(name string) { forward.Description.Name = name }

// Require asks for a permission without which the extension won't run.
func Require(permission, reason string) {
	ask(manifest.Permission{Name: permission, Reason: reason, Required: true})
}

// Optional names a permission that is asked for at first use.
func Optional(permission, reason string) { ask(manifest.Permission{Name: permission, Reason: reason}) }

// Eager starts the extension with pi, and not when one of its offers is first used.
func Eager() { forward.Description.Eager = true }

// OnStart runs once in each instance, before any other handler.
func OnStart(start func() error) { forward.Starts = append(forward.Starts, start) }

// Switch offers --name. It returns a function that tells a handler whether the flag was given.
func Switch(name, about string) func() bool {
	return flag[bool](name, about, manifest.MakeFlagKindSwitch(wit.Some(false)))
}

// Flag offers --name VALUE. It returns a function that gives a handler the value.
func Flag(name, about, fallback string) func() string {
	return flag[string](name, about, manifest.MakeFlagKindText(wit.Some(fallback)))
}

// Setting names a key of settings.json that the bindings' SetSetting may write.
func Setting(key string) { offer(manifest.MakeOfferSetting(key)) }

func ask(permission manifest.Permission) {
	forward.Description.Permissions = append(forward.Description.Permissions, permission)
}

func flag[T any](name, about string, kind manifest.FlagKind) func() T {
	offer(manifest.MakeOfferFlag(manifest.Flag{Name: name, Description: about, Kind: kind}))
	return func() T { return must(decode[T](environment.Flag(name).SomeOr("null"))) }
}

func offer(offered manifest.Offer) {
	if forward.Running {
		must(Unwrap(registry.Register(offered)))
	} else {
		forward.Description.Offers = append(forward.Description.Offers, offered)
	}
}

func handle[Key comparable, Input, Output any](
	table forward.Table[Key, Input, Output], key Key, run func(Call, Input) (Output, error),
) {
	if table[key] != nil && !forward.Running {
		panic(fmt.Sprint(key, " has a handler already"))
	}
	table[key] = func(call types.Call, input Input) (Output, error) { return run(Call(call), input) }
}

// decoding has a handler take its input as JSON.
func decoding[Input, Output any](run func(Call, Input) (Output, error)) func(Call, string) (Output, error) {
	return func(call Call, text string) (output Output, err error) {
		input, err := decode[Input](text)
		if err != nil {
			return output, err
		}
		return run(call, input)
	}
}

// converting passes a handler's output through a function.
func converting[Input, Given, Output any](
	run func(Call, Input) (Given, error), convert func(Given) Output,
) func(Call, Input) (Output, error) {
	return func(call Call, input Input) (output Output, err error) {
		given, err := run(call, input)
		if err != nil {
			return output, err
		}
		return convert(given), nil
	}
}

// silent gives an empty output to a handler that has none.
func silent[Input any](run func(Call, Input) error) func(Call, Input) (wit.Unit, error) {
	return func(call Call, input Input) (wit.Unit, error) { return wit.Unit{}, run(call, input) }
}

func decode[T any](text string) (value T, err error) {
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, fmt.Errorf("cannot decode the input: %w", err)
	}
	return value, nil
}

func encode[T any](value T) string { return valid(string(must(json.Marshal(value)))) }

// must is for mistakes in the extension's own code. The panic fails the call, or else the build.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func valid(text string) string { return forward.Valid(text) }

func unlessEmpty(text string) wit.Option[string] {
	if text == "" {
		return wit.None[string]()
	}
	return wit.Some(valid(text))
}
