// The conformance extension.
package main

import (
	"fmt"
	"strings"
	"time"

	"pi"
)

type counting struct {
	To int `json:"to" description:"Where to stop."`
}

type peeking struct {
	Path string `json:"path"`
}

type prompt struct {
	Action string `json:"action"`
	Text   string `json:"text"`
}

var counts int

func count(call pi.Call, arguments counting) (string, error) {
	counts++
	for number := 1; number <= arguments.To; number++ {
		call.Update(fmt.Sprint("Counted ", number))
		if err := call.Sleep(20 * time.Millisecond); err != nil {
			return "", err
		}
	}
	return fmt.Sprint("Counted to ", arguments.To), nil
}

func peek(_ pi.Call, arguments peeking) (string, error) {
	content, err := pi.ReadFile(arguments.Path)
	return string(content), err
}

func fail(pi.Call, struct{}) (string, error) { panic("failed on purpose") }

func status(_ pi.Call, text string) error {
	pi.SetStatus("conformance", text)
	pi.Notify(fmt.Sprint("Counts begun: ", counts))
	return nil
}

func guard(_ pi.Call, call pi.ToolCall) (pi.Verdict, error) {
	if strings.Contains(call.ShellText, "forbidden") {
		return pi.Block("That word is not allowed."), nil
	}
	return pi.Allow(), nil
}

func rest(pi.Call, struct{}) error {
	pi.SetStatus("conformance", "idle")
	return nil
}

func rewrite(_ pi.Call, input prompt) (*prompt, error) {
	if input.Text != "ping" {
		return nil, nil
	}
	return &prompt{Action: "transform", Text: "pong"}, nil
}

func init() {
	pi.Name("conformance")
	pi.Require("read:./open", "To peek at files")
	pi.Require("conversation", "To judge commands")
	pi.Require("steer", "To rewrite a prompt")
	pi.Tool("count", "Count slowly.", count)
	pi.Tool("peek", "Read a file.", peek)
	pi.Tool("fail", "Fail.", fail)
	pi.Command("status", "Set the status", status)
	pi.OnToolCall(guard)
	pi.On("agent_end", rest)
	pi.Hook("input", rewrite)
}

func main() {}
