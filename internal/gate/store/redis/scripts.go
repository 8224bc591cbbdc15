package redis

import (
	"crypto/sha1"
	_ "embed"
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed guard.lua
var guardSource string

var (
	// guard is guard.lua on one line, without its comments.
	guard = strings.Join(strings.Fields(regexp.MustCompile(`(?m)--.*$`).ReplaceAllString(guardSource, "")), " ")
	// guarded has the names of the commands that the guard changes or refuses.
	guarded = guardedNames()
)

// refusalMark starts the errors with which the guard refuses a command.
const refusalMark = "FENCESIM "

// relay is the script that takes a client's own command through the guard.
const relay = "return redis.pcall(unpack(ARGV))"

func guardedNames() (names []string) {
	for _, match := range regexp.MustCompile(`special\.([A-Z]+) =`).FindAllStringSubmatch(guardSource, -1) {
		names = append(names, match[1])
	}
	return names
}

// needsGuard says whether a client's command must go through the guard.
func needsGuard(c command) bool {
	plainSet := c.name() == "SET" && len(c) <= len([]string{"SET", "key", "value", "NX"})
	return slices.Contains(guarded, c.name()) && !plainSet
}

// A script is one of the gate's.
type script struct {
	source string
	// guardedSHA is what the server calls it, with the guard in front.
	guardedSHA string
}

// scripts is the script cache as the gate sees it, by the SHA-1 of each script's own text. It outlives
// resets, and no history can tell: EVAL and EVALSHA are the same step, and a miss is no step at all.
type scripts map[string]script

func sha(source string) string {
	sum := sha1.Sum([]byte(source))
	return hex.EncodeToString(sum[:])
}

// load caches a script. It returns the script's SHA-1 or, if it does not compile, the server's error.
func (d *database) load(source string) (reply, error) {
	name := sha(source)
	if _, known := d.scripts[name]; known {
		return blob(name), nil
	}
	// A line such as "#!lua flags=no-writes" must stay the first.
	var shebang string
	body := source
	if first, rest, found := strings.Cut(source, "\n"); found && strings.HasPrefix(first, "#!") {
		shebang = first + "\n"
		body = rest
	}
	replies, err := d.links[2].do(command{"SCRIPT", "LOAD", shebang + guard + " " + body})
	if err != nil {
		return nil, err
	}
	if replies[0].err() != nil {
		return replies[0], nil
	}
	d.scripts[name] = script{source, replies[0].text()}
	return blob(name), nil
}

// withClock adds to a script's arguments the two that the guard takes off again.
func (d *database) withClock(c command) command {
	return append(c, strconv.FormatInt(d.now.UnixMilli(), 10), strconv.FormatInt(d.passed.Milliseconds(), 10))
}

// scriptOf returns the cached script that an EVAL or an EVALSHA runs.
func (d *database) scriptOf(c command) (script, bool) {
	if !isScript(c) {
		return script{}, false
	}
	name := strings.ToLower(c[1])
	if !strings.HasPrefix(c.name(), "EVALSHA") {
		name = sha(c[1])
	}
	found, known := d.scripts[name]
	return found, known
}
