package pi

import (
	"errors"
	"fmt"
	"runtime/debug"

	wit "go.bytecodealliance.org/pkg/wit/types"

	environment "pi/bindings/pi_extension_environment"
	guards "pi/bindings/pi_extension_guards"
	manifest "pi/bindings/pi_extension_manifest"
	types "pi/bindings/pi_extension_types"
	_ "pi/bindings/wit_exports" // The component's entry points.
	commandExports "pi/internal/export_pi_extension_commands"
	eventExports "pi/internal/export_pi_extension_events"
	guardExports "pi/internal/export_pi_extension_guards"
	lifecycleExports "pi/internal/export_pi_extension_lifecycle"
	hookExports "pi/internal/export_pi_extension_run_hooks"
	toolExports "pi/internal/export_pi_extension_tools"
)

// The generated entry points call into packages with fixed names, which can't import this one back.
func init() {
	lifecycleExports.Describe = func() manifest.Description { return description }
	toolExports.Execute = func(call types.Call, name, _, arguments string) wit.Result[types.ToolOutput, types.Error] {
		return dispatch(slot{manifest.OfferTool, name}, call, arguments, textOutput)
	}
	commandExports.Run = func(call types.Call, name, arguments string) wit.Result[wit.Unit, types.Error] {
		return dispatch(slot{manifest.OfferCommand, name}, call, arguments, discard)
	}
	eventExports.OnEvent = func(call types.Call, name, payload string) wit.Result[wit.Unit, types.Error] {
		return dispatch(slot{manifest.OfferEvent, name}, call, payload, discard)
	}
	hookExports.Answer = func(name string, call types.Call, event string) hookExports.Result {
		return dispatch(slot{manifest.OfferHook, name}, call, event, unlessEmpty)
	}
	guardExports.ToolCall = judge
}

func discard(string) wit.Unit { return wit.Unit{} }

func dispatch[T any](key slot, call types.Call, input string, convert func(string) T) wit.Result[T, types.Error] {
	return attempt(func() (T, error) {
		output, err := handlers[key](Call(call), input)
		return convert(output), err
	})
}

func judge(call types.Call, invocation guards.Invocation) wit.Result[guards.Verdict, types.Error] {
	return attempt(func() (guards.Verdict, error) {
		verdict, err := guard(Call(call), ToolCall{
			Name:      invocation.Name,
			Arguments: []byte(invocation.Arguments),
			ShellText: invocation.ShellText.SomeOr(""),
			Paths:     invocation.Paths,
			FromUser:  invocation.FromUser,
		})
		if verdict.blocks {
			return guards.MakeVerdictBlock(valid(verdict.reason)), err
		}
		return guards.MakeVerdictAllow(), err
	})
}

// attempt turns an error or a panic into the contract's error, and logs a panic's stack.
func attempt[T any](run func() (T, error)) (result wit.Result[T, types.Error]) {
	defer func() {
		if cause := recover(); cause != nil {
			message := valid(fmt.Sprint("panic: ", cause))
			environment.Log(environment.LevelError, message+"\n"+valid(string(debug.Stack())))
			result = wit.Err[T](types.Error{Message: message})
		}
	}()
	value, err := run()
	if err == nil {
		return wit.Ok[T, types.Error](value)
	}
	failure := &Error{Kind: types.ErrorKindFailed}
	errors.As(err, &failure)
	return wit.Err[T](types.Error{Kind: failure.Kind, Message: valid(err.Error()), Code: failure.Code})
}
