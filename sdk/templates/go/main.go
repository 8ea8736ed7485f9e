// One tool and one command.
package main

import (
	"cmp"

	"pi"
)

type greeting struct {
	Name string `json:"name" description:"Who to greet."`
}

func greet(_ pi.Call, arguments greeting) (string, error) {
	return "Hello, " + arguments.Name + "!", nil
}

func hello(_ pi.Call, name string) error {
	pi.Notify("Hello, " + cmp.Or(name, "world") + "!")
	return nil
}

func init() {
	pi.Name("my-extension")
	pi.Tool("greet", "Greet someone by name.", greet)
	pi.Command("hello", "Say hello", hello)
}

// pi calls the handlers, and never this.
func main() {}
