// Package test runs the built extension in pi.
package test

import (
	"os/exec"
	"testing"
)

func TestGreetsByName(t *testing.T) {
	output, err := exec.Command("pi", "ext", "call", "..", "greet", `{"name": "Ada"}`).Output()
	if err != nil || string(output) != "Hello, Ada!\n" {
		t.Fatalf("got %q, %v", output, err)
	}
}
