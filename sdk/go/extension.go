// Package pi is for writing pi extensions in Go.
//
// Register handlers in an init function. Calls arrive one at a time, and an error or a panic in a
// handler fails only that call. Whatever this package doesn't wrap is in the generated pi/bindings.
package pi

import (
	"encoding/json"
	"fmt"
	"reflect"

	manifest "pi/bindings/pi_extension_manifest"
)

// ToolCall is a tool call or ! command that is about to run.
type ToolCall struct {
	Name      string
	Arguments json.RawMessage
	// ShellText is the argument that a shell will run, if the tool has one.
	ShellText string
	// Paths are those in its arguments, absolute and with links resolved.
	Paths    []string
	FromUser bool
}

// Verdict is a guard's decision.
type Verdict struct {
	blocks bool
	reason string
}

// Allow lets the call run.
func Allow() Verdict { return Verdict{} }

// Block refuses the call. The model reads the reason.
func Block(reason string) Verdict { return Verdict{blocks: true, reason: reason} }

type slot struct {
	kind uint8
	name string
}

type handler func(call Call, input string) (string, error)

var (
	description manifest.Description
	handlers    = map[slot]handler{}
	guard       func(Call, ToolCall) (Verdict, error)
)

// Name names the extension.
func Name(name string) { description.Name = name }

// Require asks for a permission without which the extension won't run.
func Require(permission, reason string) {
	description.Permissions = append(description.Permissions,
		manifest.Permission{Name: permission, Reason: reason, Required: true})
}

// Optional names a permission that is asked for at first use.
func Optional(permission, reason string) {
	description.Permissions = append(description.Permissions, manifest.Permission{Name: permission, Reason: reason})
}

// Tool offers a function to the model. The struct T gives its schema: a field's json tag names it, its
// description tag explains it, and it is required unless it is a pointer or has omitempty or omitzero.
func Tool[T any](name, about string, run func(Call, T) (string, error)) {
	parameters, _ := json.Marshal(schemaOf(reflect.TypeFor[T](), nil)) // A schema holds nothing that can fail.
	tool := manifest.Tool{Name: name, Description: about, Parameters: string(parameters)}
	add(name, manifest.MakeOfferTool(tool), decoding(run))
}

// Command offers /name. The function gets the text typed after it.
func Command(name, about string, run func(Call, string) error) {
	offer := manifest.MakeOfferCommand(manifest.Command{Name: name, Description: about})
	add(name, offer, func(call Call, text string) (string, error) { return "", run(call, text) })
}

// On listens for an event, such as "turn_end". Its payload is decoded into T.
func On[T any](event string, listen func(Call, T) error) {
	add(event, manifest.MakeOfferEvent(event), decoding(func(call Call, payload T) (string, error) {
		return "", listen(call, payload)
	}))
}

// OnToolCall judges each tool call. An error or a panic blocks it too. Needs conversation.
func OnToolCall(judge func(Call, ToolCall) (Verdict, error)) {
	guard = judge
	add("tool_call", manifest.MakeOfferHook("tool_call"), nil)
}

// Hook answers a hook of the contract's run-hooks, such as "input". A nil answer changes nothing.
// Needs conversation and steer.
func Hook[T, Answer any](name string, answer func(Call, T) (*Answer, error)) {
	add(name, manifest.MakeOfferHook(name), decoding(func(call Call, event T) (string, error) {
		given, err := answer(call, event)
		if given == nil || err != nil {
			return "", err
		}
		encoded, err := json.Marshal(given)
		return string(encoded), err
	}))
}

func add(name string, offer manifest.Offer, run handler) {
	key := slot{offer.Tag(), name}
	if _, taken := handlers[key]; taken {
		panic(name + " has a handler already")
	}
	handlers[key] = run
	description.Offers = append(description.Offers, offer)
}

func decoding[T any](run func(Call, T) (string, error)) handler {
	return func(call Call, input string) (string, error) {
		var value T
		if err := json.Unmarshal([]byte(input), &value); err != nil {
			return "", fmt.Errorf("cannot decode the input: %w", err)
		}
		return run(call, value)
	}
}
