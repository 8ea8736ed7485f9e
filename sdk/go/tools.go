package pi

import (
	"encoding/json"
	"maps"
	"reflect"
	"strings"

	manifest "pi/bindings/pi_extension_manifest"
	types "pi/bindings/pi_extension_types"
	"pi/internal/forward"
)

// Image is a picture for the model: its Data in base64, and its MimeType.
type Image = types.Image

// Output is a tool's result in full.
type Output struct {
	Text   string
	Images []Image
	// Details are kept in the session for renderers and hooks, and never sent to the model.
	Details json.RawMessage
	IsError bool
	// Extra is an object with any of structuredContent, usage and terminate.
	Extra json.RawMessage
}

// ToolSpec describes a tool.
type ToolSpec struct {
	Name, Description, Label string
	// Options are those of the contract's tool, such as promptSnippet.
	Options map[string]any
	// Prepare, if set, repairs arguments before they are checked against the schema.
	Prepare func(Call, json.RawMessage) (any, error)
}

// Tool offers a function to the model. The struct T gives its schema: a field's json tag names it, its
// description tag explains it, and it is required unless it is a pointer or has omitempty or omitzero.
func Tool[T any, Result string | Output](name, about string, run func(Call, T) (Result, error)) {
	ToolWith(ToolSpec{Name: name, Description: about}, run)
}

// ToolWith is Tool with more to say.
func ToolWith[T any, Result string | Output](spec ToolSpec, run func(Call, T) (Result, error)) {
	options := map[string]any{"preparesArguments": spec.Prepare != nil}
	maps.Copy(options, spec.Options)
	handle(forward.Tools, spec.Name, decoding(converting(run, lowerOutput)))
	if spec.Prepare != nil {
		handle(forward.Preparers, spec.Name, decoding(converting(spec.Prepare, encode)))
	}
	offer(manifest.MakeOfferTool(manifest.Tool{
		Name:        spec.Name,
		Label:       unlessEmpty(spec.Label),
		Description: spec.Description,
		Parameters:  encode(schemaOf(reflect.TypeFor[T](), nil)),
		Options:     unlessEmpty(encode(options)),
	}))
}

func lowerOutput[Result string | Output](result Result) types.ToolOutput {
	output, isWhole := any(result).(Output)
	if !isWhole {
		output.Text = any(result).(string)
	}
	content := []types.Content{types.MakeContentText(valid(output.Text))}
	for _, image := range output.Images {
		content = append(content, types.MakeContentImage(Image{Data: valid(image.Data), MimeType: valid(image.MimeType)}))
	}
	return types.ToolOutput{
		Content: content,
		Details: unlessEmpty(string(output.Details)),
		IsError: output.IsError,
		Extra:   unlessEmpty(string(output.Extra)),
	}
}

func liftOutput(given types.ToolOutput) Output {
	output := Output{IsError: given.IsError}
	var texts []string
	for _, part := range given.Content {
		if part.Tag() == types.ContentText {
			texts = append(texts, part.Text())
		} else {
			output.Images = append(output.Images, part.Image())
		}
	}
	output.Text = strings.Join(texts, "\n")
	output.Details = append(output.Details, given.Details.SomeOr("")...)
	output.Extra = append(output.Extra, given.Extra.SomeOr("")...)
	return output
}
