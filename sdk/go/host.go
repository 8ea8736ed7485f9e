package pi

import (
	"time"

	wit "go.bytecodealliance.org/pkg/wit/types"

	calls "pi/bindings/pi_extension_calls"
	clock "pi/bindings/pi_extension_clock"
	files "pi/bindings/pi_extension_files"
	types "pi/bindings/pi_extension_types"
	ui "pi/bindings/pi_extension_ui"
	"pi/internal/forward"
)

// A synchronous call can't wait for two things, so a sleep looks for cancellation this often.
const sleepSlice = 100 * time.Millisecond

// Error is a failure with one of the contract's kinds, such as a refused permission.
type Error = forward.Error

// ErrCancelled is what a wait returns once its call has been cancelled.
var ErrCancelled = &Error{Kind: types.ErrorKindCancelled, Message: "Cancelled."}

// Call is the call from pi that a handler is answering: its Id, its Cwd and the calling Agent.
type Call types.Call

// Update shows a tool's output so far, in place of the last update.
func (call Call) Update(text string) { calls.Update(call.Id, lowerOutput(text)) }

// Emit sends one event from a provider's Generate or SignIn, or output from bash_operations.
func (call Call) Emit(event any) { calls.Emit(call.Id, encode(event)) }

// Cancelled reports whether the call has been cancelled. If so, return within two seconds.
func (call Call) Cancelled() bool { return calls.IsCancelled(call.Id) }

// Sleep waits, or returns ErrCancelled early.
func (call Call) Sleep(duration time.Duration) error {
	for left := duration; left > 0; left -= sleepSlice {
		clock.Sleep(uint64(min(left, sleepSlice).Milliseconds()))
		if call.Cancelled() {
			return ErrCancelled
		}
	}
	return nil
}

// Confirm asks a question. With no UI, the answer is no.
func (call Call) Confirm(title, message string) bool {
	return ui.Confirm(ui.Dialog{Title: valid(title), Call: wit.Some(call.Id)}, valid(message))
}

// Notify shows a notice.
func Notify(message string) { ui.Notify(valid(message), ui.SeverityInfo) }

// SetStatus sets a short text in the footer. An empty one clears it.
func SetStatus(key, text string) { ui.SetStatus(valid(key), unlessEmpty(text)) }

// ReadFile reads a whole file. Needs read:.
func ReadFile(path string) ([]byte, error) {
	return Unwrap(files.Read(valid(path), 0, wit.None[uint64]()))
}

// WriteFile replaces a file in one step. Needs write:.
func WriteFile(path string, data []byte) error {
	_, err := Unwrap(files.Write(valid(path), data, files.MakeWriteModeReplace()))
	return err
}

// Unwrap turns a result from pi/bindings into Go's usual pair.
func Unwrap[T any](result wit.Result[T, types.Error]) (value T, err error) {
	if result.IsErr() {
		failure := Error(result.Err())
		return value, &failure
	}
	return result.Ok(), nil
}
