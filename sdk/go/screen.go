package pi

import (
	"cmp"

	wit "go.bytecodealliance.org/pkg/wit/types"

	manifest "pi/bindings/pi_extension_manifest"
	types "pi/bindings/pi_extension_types"
	"pi/internal/forward"
)

// Completion is a suggestion for a command's arguments. Only the Value is needed.
type Completion struct{ Value, Label, Description string }

// CommandSpec describes a command.
type CommandSpec struct {
	Name, Description string
	// Complete, if set, suggests arguments for what has been typed after the name.
	Complete func(Call, string) ([]Completion, error)
}

// The kinds of row that Render can draw.
const (
	ToolCallRow   = manifest.RowKindToolCall
	ToolResultRow = manifest.RowKindToolResult
	MessageRow    = manifest.RowKindMessage
	EntryRow      = manifest.RowKindEntry
)

// Command offers /name. The function gets the text typed after it.
func Command(name, about string, run func(Call, string) error) {
	CommandWith(CommandSpec{Name: name, Description: about}, run)
}

// CommandWith is Command with more to say.
func CommandWith(spec CommandSpec, run func(Call, string) error) {
	completes := spec.Complete != nil
	handle(forward.Commands, spec.Name, silent(run))
	if completes {
		handle(forward.Completers, spec.Name, converting(spec.Complete, lowerCompletions))
	}
	offer(manifest.MakeOfferCommand(manifest.Command{Name: spec.Name, Description: spec.Description, Completes: completes}))
}

// Shortcut offers a key, such as "ctrl+alt+m".
func Shortcut(key, about string, run func(Call) error) {
	handle(forward.Shortcuts, key, silent(func(call Call, _ wit.Unit) error { return run(call) }))
	offer(manifest.MakeOfferShortcut(manifest.Shortcut{Key: key, Description: about}))
}

// Render draws the rows of a tool or a customType, which are decoded into T. Nil leaves a row to pi.
func Render[T any](kind manifest.RowKind, name string, draw func(call Call, row T, width int) ([]string, error)) {
	rows := manifest.Renderer{Kind: kind, Name: name}
	handle(forward.Renderers, rows, converting(func(call Call, given forward.Row) ([]string, error) {
		return decoding(func(call Call, row T) ([]string, error) { return draw(call, row, int(given.F1)) })(call, given.F0)
	}, lowerLines))
	offer(manifest.MakeOfferRenderer(rows))
}

func lowerCompletions(items []Completion) (lowered []types.Completion) {
	for _, item := range items {
		lowered = append(lowered, types.Completion{
			Value:       valid(item.Value),
			Label:       valid(cmp.Or(item.Label, item.Value)),
			Description: unlessEmpty(item.Description),
		})
	}
	return lowered
}

func lowerLines(lines []string) wit.Option[[]string] {
	if lines == nil {
		return wit.None[[]string]()
	}
	lowered := make([]string, len(lines))
	for index, line := range lines {
		lowered[index] = valid(line)
	}
	return wit.Some(lowered)
}
