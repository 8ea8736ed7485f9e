package main

import (
	"fmt"
	"os"

	"pi"
)

type point struct {
	X     float64 `json:"x"`
	Label string  `json:"label,omitempty"`
	Next  *point  `json:"next"`
}

type drawing struct {
	Points  []point        `json:"points" description:"The corners."`
	Sizes   map[string]int `json:"sizes"`
	Closed  *bool          `json:"closed"`
	Skipped string         `json:"-"`
}

// A tool with every kind of parameter, which writes and asks.
func init() {
	pi.Optional("write:./open", "To save")
	pi.Tool("shapes", "", func(call pi.Call, drawing drawing) (string, error) {
		if _, err := os.Stat("open"); err != nil {
			return "", err
		}
		err := pi.WriteFile("open/saved.txt", fmt.Append(nil, drawing.Points[0].X))
		return fmt.Sprintf(`{"confirmed": %t}`, call.Confirm("Sure?", "")), err
	})
}

func fallOver() { panic("in a goroutine") }

// A panic that the SDK can't recover from.
func init() {
	pi.Tool("crash", "", func(pi.Call, struct{}) (string, error) {
		go fallOver()
		select {}
	})
}
