package input

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A problem is what is wrong with one value of a document.
type problem struct {
	line  int
	path  string
	cause error
}

func (p *problem) Error() string {
	if p.path == "" {
		return p.cause.Error()
	}
	return strings.TrimPrefix(p.path, ".") + ": " + p.cause.Error()
}

func mismatch(expected string, node *yaml.Node) error {
	found := strconv.Quote(shorten(node.Value))
	switch {
	case node.Kind == yaml.MappingNode:
		found = "keys with values"
	case node.Kind == yaml.SequenceNode:
		found = "a list"
	case isNull(node):
		found = "nothing"
	}
	return fmt.Errorf("expected %s, found %s", expected, found)
}

// An unknownKey is the cause of a problem with a key that its struct does not have.
type unknownKey struct {
	error
	key string
	// siblings are the keys that the struct does have.
	siblings []string
}

// locate says where an unknown key belongs, if the document's struct has it in another place.
func (p *problem) locate(root reflect.Value) {
	unknown, ok := errors.AsType[unknownKey](p.cause)
	if !ok {
		return
	}
	if _, isSlip := Nearest(unknown.key, unknown.siblings); isSlip && !strings.Contains(unknown.key, ".") {
		return
	}
	var places []string
	for _, setting := range Settings(root.Interface()) {
		path := strings.Split(setting.Key, ".")
		last := len(path) - 1
		if last > 0 && (sameWord(path[last], unknown.key) || sameWord(setting.Key, unknown.key)) {
			places = append(places, fmt.Sprintf("%q under %q", path[last], strings.Join(path[:last], ".")))
		}
	}
	if len(places) > 0 {
		p.cause = fmt.Errorf("unknown key %q; did you mean %s?", unknown.key, strings.Join(places, " or "))
	}
}
