package pi

import (
	"encoding/json"

	wit "go.bytecodealliance.org/pkg/wit/types"

	guards "pi/bindings/pi_extension_guards"
	manifest "pi/bindings/pi_extension_manifest"
	types "pi/bindings/pi_extension_types"
	"pi/internal/forward"
)

// ToolCall is a tool call or ! command that is about to run, or has run.
type ToolCall struct {
	ID, Name  string
	Arguments json.RawMessage
	// ParentID is the tool call that made this one, if a tool did.
	ParentID string
	// ShellText is the argument that a shell will run, if the tool has one.
	ShellText string
	// Paths are those in its arguments, absolute and with links resolved.
	Paths    []string
	FromUser bool
}

// Verdict is a guard's decision.
type Verdict = guards.Verdict

// Allow lets the call run.
func Allow() Verdict { return guards.MakeVerdictAllow() }

// Block refuses the call. The model reads the reason.
func Block(reason string) Verdict { return guards.MakeVerdictBlock(valid(reason)) }

// EndRun refuses the call and ends the run.
func EndRun(reason string) Verdict { return guards.MakeVerdictEndRun(valid(reason)) }

// Rewrite replaces the arguments. Needs steer.
func Rewrite(arguments any) Verdict { return guards.MakeVerdictRewrite(encode(arguments)) }

// On listens for an event, such as "turn_end" or "bus:CHANNEL". Its payload is decoded into T.
func On[T any](event string, listen func(Call, T) error) {
	handle(forward.Listeners, event, decoding(silent(listen)))
	offer(manifest.MakeOfferEvent(event))
}

// OnToolCall judges each tool call. An error or a panic blocks it too. Needs conversation.
func OnToolCall(judge func(Call, ToolCall) (Verdict, error)) {
	handle(forward.Guards, "tool_call", func(call Call, invocation guards.Invocation) (Verdict, error) {
		return judge(call, liftToolCall(invocation))
	})
	offer(manifest.MakeOfferHook("tool_call"))
}

// OnToolResult sees each result before the model. Needs conversation, and steer to return a replacement.
func OnToolResult(review func(Call, ToolCall, Output) (*Output, error)) {
	lifted := func(call Call, given forward.Review) (*Output, error) {
		return review(call, liftToolCall(given.F0), liftOutput(given.F1))
	}
	handle(forward.Reviewers, "tool_result", converting(lifted, unlessNil[Output, types.ToolOutput](lowerOutput)))
	offer(manifest.MakeOfferHook("tool_result"))
}

// Hook answers any other hook, such as "input". A nil answer changes nothing. The contract's hooks.wit
// has each one's payload, answers and permissions.
func Hook[T, Answer any](name string, answer func(Call, T) (*Answer, error)) {
	handle(forward.Hooks, name, decoding(converting(answer, unlessNil(encode[Answer]))))
	// pi calls these two because of a virtual model and of an answer to user_bash.
	if name != "route" && name != "bash_operations" {
		offer(manifest.MakeOfferHook(name))
	}
}

func unlessNil[Given, Output any](convert func(Given) Output) func(*Given) wit.Option[Output] {
	return func(given *Given) wit.Option[Output] {
		if given == nil {
			return wit.None[Output]()
		}
		return wit.Some(convert(*given))
	}
}

func liftToolCall(invocation guards.Invocation) ToolCall {
	return ToolCall{
		ID:        invocation.Id,
		Name:      invocation.Name,
		Arguments: []byte(invocation.Arguments),
		ParentID:  invocation.ParentId.SomeOr(""),
		ShellText: invocation.ShellText.SomeOr(""),
		Paths:     invocation.Paths,
		FromUser:  invocation.FromUser,
	}
}
