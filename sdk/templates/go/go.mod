module extension

go 1.25

require (
	go.bytecodealliance.org/pkg v0.2.3 // indirect
	pi v0.0.0
)

replace pi => ./pi/sdk/go
