package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	wit "go.bytecodealliance.org/pkg/wit/types"

	"pi"
	environment "pi/bindings/pi_extension_environment"
	registry "pi/bindings/pi_extension_registry"
)

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="

const hooks = `user_bash before_agent_start context context_with_system message_end turn_end agent_before_settle
	before_provider_request before_provider_headers route cache_warming_decision prepare_loadout direct_call_error
	bash_operations project_trust resources_discover session_before_switch session_before_fork
	session_before_compact session_before_tree markdown autocomplete terminal_input`

type object = map[string]any

var answers = map[string]*object{
	"before_provider_request": {"set": object{"mark": 1}},
	"route":                   {"model": object{"provider": "scripted", "id": "main"}},
	"user_bash":               {"operations": true},
	"bash_operations":         {"exitCode": 3},
}

var (
	isStrict = pi.Switch("strict", "Guard more")
	shop     = pi.Flag("shop", "The address of a provider", "")
)

func watch(name string) {
	pi.Hook(name, func(call pi.Call, _ struct{}) (*object, error) {
		fmt.Printf("saw %s.\n", name)
		if name == "bash_operations" {
			call.Emit("from afar")
		}
		return answers[name], nil
	})
}

type echoing struct {
	Text string `json:"text"`
}

func rename(_ pi.Call, arguments json.RawMessage) (any, error) {
	var given struct{ Txt string }
	err := json.Unmarshal(arguments, &given)
	return echoing{given.Txt}, err
}

func echo(_ pi.Call, arguments echoing) (pi.Output, error) {
	images := []pi.Image{{Data: pixel, MimeType: "image/png"}}
	return pi.Output{Text: arguments.Text, Images: images, Details: []byte(`{"mark": "kept"}`)}, nil
}

func bracket(_ pi.Call, call pi.ToolCall, output pi.Output) (*pi.Output, error) {
	if call.Name != "echo" {
		return nil, nil
	}
	output.Text = "<" + output.Text + ">"
	return &output, nil
}

type row struct {
	Result struct{ Details struct{ Mark string } }
}

func draw(_ pi.Call, row row, width int) ([]string, error) {
	return []string{"first line", fmt.Sprintf("drew %s wide=%d", row.Result.Details.Mark, min(width/21, 1))}, nil
}

func suggest(_ pi.Call, typed string) ([]pi.Completion, error) {
	return []pi.Completion{{Value: typed + "imson", Description: "A red"}}, nil
}

func paint(_ pi.Call, colour string) error {
	_, err := pi.Unwrap(environment.SetSetting(environment.ScopeUser, "painted", wit.Some(strconv.Quote(colour))))
	return err
}

func generate(call pi.Call, request json.RawMessage) error {
	var asked struct{ Model struct{ ID string } }
	err := json.Unmarshal(request, &asked)
	content := []object{{"type": "text", "text": "I am " + asked.Model.ID + "."}}
	call.Emit(object{"type": "done", "reason": "stop", "message": object{"role": "assistant", "content": content}})
	return err
}

func judge(_ pi.Call, call pi.ToolCall) (pi.Verdict, error) {
	switch call.ShellText {
	case "stop":
		return pi.EndRun("Stopped."), nil
	case "typo":
		return pi.Rewrite(object{"command": "echo fixed"}), nil
	}
	return pi.Allow(), nil
}

func start() (err error) {
	if isStrict() {
		pi.OnToolCall(judge)
		_, err = pi.Unwrap(registry.SetVirtualModel("router", "auto", wit.Some("{}")))
	}
	if shop() != "" {
		pi.Provider(pi.ProviderSpec{
			ID: "shop",
			Config: object{
				"name": "Shop account", "api": "openai-completions", "baseUrl": shop(), "models": []object{{"id": "main"}},
			},
			SignIn: func(pi.Call) (pi.Credential, error) {
				return pi.Credential{"access": "stale", "refresh": "token", "expires": 0}, nil
			},
			Refresh: func(_ pi.Call, old pi.Credential) (pi.Credential, error) {
				return pi.Credential{"access": fmt.Sprint(old["refresh"], "-fresh"), "refresh": "", "expires": 1e13}, nil
			},
		})
	}
	return err
}

// Every kind of offer that the conformance extension doesn't make.
func init() {
	pi.Eager()
	pi.OnStart(start)
	pi.Require("ui", "To see keys")
	pi.Setting("painted")
	for name := range strings.FieldsSeq(hooks) {
		watch(name)
	}
	options := object{"promptSnippet": "Repeats things"}
	pi.ToolWith(pi.ToolSpec{Name: "echo", Label: "Echo", Options: options, Prepare: rename}, echo)
	pi.OnToolResult(bracket)
	pi.Render(pi.ToolResultRow, "echo", draw)
	pi.CommandWith(pi.CommandSpec{Name: "paint", Complete: suggest}, paint)
	pi.Shortcut("alt+m", "", func(pi.Call) error {
		pi.Notify("Pressed.")
		return nil
	})
	pi.Provider(pi.ProviderSpec{
		ID: "parrot",
		Config: object{
			"api": "parrot", "baseUrl": "https://parrot.invalid", "apiKey": "none", "models": []object{{"id": "polly"}},
		},
		Generate:   generate,
		ListModels: func(pi.Call) (any, error) { return []object{{"id": "polly"}, {"id": "kea"}}, nil },
	})
}
