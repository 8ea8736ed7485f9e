// Package export_pi_extension_ui_hooks is what the generated entry points of ui-hooks call.
package export_pi_extension_ui_hooks

import (
	wit "go.bytecodealliance.org/pkg/wit/types"

	manifest "pi/bindings/pi_extension_manifest"
	types "pi/bindings/pi_extension_types"
	"pi/internal/forward"
)

// Render draws a row of the transcript.
func Render(call types.Call, rows manifest.Renderer, row string, width uint32) forward.Result[wit.Option[[]string]] {
	return forward.Renderers.Call(call, rows, forward.Row{F0: row, F1: width})
}

// The hooks, which differ only in name.
var (
	Markdown      = forward.Hook("markdown")
	Autocomplete  = forward.Hook("autocomplete")
	TerminalInput = forward.Hook("terminal_input")
)
