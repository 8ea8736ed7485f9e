// Package forward holds the handlers. The generated entry points call packages with fixed names, which
// can't import package pi, since that imports the entry points.
package forward

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	wit "go.bytecodealliance.org/pkg/wit/types"

	environment "pi/bindings/pi_extension_environment"
	guards "pi/bindings/pi_extension_guards"
	manifest "pi/bindings/pi_extension_manifest"
	types "pi/bindings/pi_extension_types"
)

// Error is a failure with one of the contract's kinds.
type Error types.Error

func (err *Error) Error() string { return err.Message }

// Result is what an export returns.
type Result[T any] = wit.Result[T, types.Error]

// Table has the handlers of one export, by the name that each was offered under.
type Table[Key comparable, Input, Output any] map[Key]func(types.Call, Input) (Output, error)

// Review is a finished tool call.
type Review = wit.Tuple2[guards.Invocation, types.ToolOutput]

// Row is a row of the transcript as JSON, and its width.
type Row = wit.Tuple2[string, uint32]

// What package pi has registered.
var (
	Description manifest.Description
	Starts      []func() error
	Running     bool

	Tools      = Table[string, string, types.ToolOutput]{}
	Preparers  = Table[string, string, string]{}
	Commands   = Table[string, string, wit.Unit]{}
	Completers = Table[string, string, []types.Completion]{}
	Shortcuts  = Table[string, wit.Unit, wit.Unit]{}
	Listeners  = Table[string, string, wit.Unit]{}
	Guards     = Table[string, guards.Invocation, guards.Verdict]{}
	Reviewers  = Table[string, Review, wit.Option[types.ToolOutput]]{}
	Hooks      = Table[string, string, wit.Option[string]]{}
	Renderers  = Table[manifest.Renderer, Row, wit.Option[[]string]]{}
	Generators = Table[string, string, wit.Unit]{}
	ModelLists = Table[string, wit.Unit, string]{}
	SignIns    = Table[string, wit.Unit, string]{}
	Refreshers = Table[string, string, string]{}
	Keys       = Table[string, string, string]{}
)

// Call runs the handler that has this key.
func (table Table[Key, Input, Output]) Call(call types.Call, key Key, input Input) Result[Output] {
	return Attempt(func() (output Output, err error) {
		if table[key] == nil {
			return output, fmt.Errorf("there is no handler for %v", key)
		}
		return table[key](call, input)
	})
}

// CallAlone runs a handler that takes no input.
func (table Table[Key, Input, Output]) CallAlone(call types.Call, key Key) Result[Output] {
	var nothing Input
	return table.Call(call, key, nothing)
}

// Hook is the export of a hook that takes and answers JSON.
func Hook(name string) func(types.Call, string) Result[wit.Option[string]] {
	return func(call types.Call, event string) Result[wit.Option[string]] {
		return Hooks.Call(call, name, event)
	}
}

// Attempt turns an error or a panic into the contract's error, and logs a panic's stack.
func Attempt[T any](run func() (T, error)) (result Result[T]) {
	defer func() {
		if cause := recover(); cause != nil {
			message := Valid(fmt.Sprint("panic: ", cause))
			environment.Log(environment.LevelError, message+"\n"+Valid(string(debug.Stack())))
			result = wit.Err[T](types.Error{Message: message})
		}
	}()
	value, err := run()
	if err == nil {
		return wit.Ok[T, types.Error](value)
	}
	failure := &Error{Kind: types.ErrorKindFailed}
	errors.As(err, &failure)
	return wit.Err[T](types.Error{Kind: failure.Kind, Message: Valid(err.Error()), Code: failure.Code})
}

// Valid replaces bytes that aren't UTF-8, which trap on their way to pi.
func Valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
