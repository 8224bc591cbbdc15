// Package gates holds the files that `fencesim init` writes, for users who have only the program.
package gates

import _ "embed" // for the files below

// The helpers, which serve a gate to fencesim, and a gate to start from in each language.
var (
	//go:embed python/fencegate.py
	PythonHelper string
	//go:embed python/starter.py
	PythonStarter string
	//go:embed node/fencegate.mjs
	NodeHelper string
	//go:embed node/starter.mjs
	NodeStarter string
	// GoStarter has a race on purpose, so a build tag keeps it out of this project's own tests.
	//go:embed starter/starter_test.go
	GoStarter string
)
