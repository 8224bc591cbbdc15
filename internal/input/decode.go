package input

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Decode reads a YAML or JSON document into the struct that target points to. Keys that the
// document leaves out keep the values that they had. An error names the file, line, key and cause.
//
// A field is known by its json tag. The tags min and max bound a number or the length of a list,
// and oneof lists the words of a string, with spaces between. A number with the tag any also takes
// that word as Any, and one with the tag zero:"any" takes it as 0. A type with UnmarshalText takes
// any single value, and a field of type any takes what it is given.
func Decode(file string, data []byte, target any) error {
	root, err := Parse(file, data)
	if err != nil {
		return err
	}
	if problem := decodeRoot(root, target); problem != nil {
		return fmt.Errorf("%s:%d: %w", file, problem.line, problem)
	}
	return nil
}

// Set applies one "dotted.key=value" to the struct that target points to. The value is YAML.
func Set(assignment string, target any) error {
	path, value, ok := strings.Cut(assignment, "=")
	if !ok {
		return errors.New("expected KEY=VALUE")
	}
	node, err := parseYAML(path, []byte(value))
	if err != nil {
		return err
	}
	if strings.TrimSpace(value) == "" {
		node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str"}
	}
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, node}}
	}
	if problem := decodeRoot(node, target); problem != nil {
		return problem
	}
	return nil
}

func decodeRoot(node *yaml.Node, target any) *problem {
	root := reflect.ValueOf(target).Elem()
	problem := decode(node, root, "", "")
	if problem != nil {
		problem.locate(root)
	}
	return problem
}

func decode(node *yaml.Node, target reflect.Value, tag reflect.StructTag, path string) *problem {
	line := node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	var err error
	text, takesText := target.Addr().Interface().(encoding.TextUnmarshaler)
	switch kind := target.Kind(); {
	case isNull(node) && (kind == reflect.Struct || kind == reflect.Map || kind == reflect.Pointer):
	case kind == reflect.Pointer:
		fresh := reflect.New(target.Type().Elem()) // the old value may be shared with a copy
		if !target.IsNil() {
			fresh.Elem().Set(target.Elem())
		}
		target.Set(fresh)
		return decode(node, fresh.Elem(), tag, path)
	case kind == reflect.Interface:
		return decodeAny(node, target, path)
	case takesText && node.Kind == yaml.ScalarNode:
		err = text.UnmarshalText([]byte(strings.TrimSpace(node.Value)))
	case kind == reflect.Struct || kind == reflect.Map:
		return decodeMapping(node, target, path)
	case kind == reflect.Slice:
		return decodeList(node, target, tag, path)
	default:
		err = decodeScalar(node, target, tag)
	}
	if err != nil {
		return &problem{line, path, err}
	}
	return nil
}

// decodeAny walks lists and mappings itself, as the YAML library takes quadratic time over many keys.
func decodeAny(node *yaml.Node, target reflect.Value, path string) *problem {
	if node.Kind == yaml.ScalarNode {
		if node.Decode(target.Addr().Interface()) != nil {
			return &problem{node.Line, path, errors.New("the value cannot be read")}
		}
		return nil
	}
	value := reflect.New(reflect.TypeFor[[]any]()).Elem()
	if node.Kind == yaml.MappingNode {
		value = reflect.New(reflect.TypeFor[map[string]any]()).Elem()
	}
	problem := decode(node, value, "", path)
	target.Set(value)
	return problem
}

func decodeMapping(node *yaml.Node, target reflect.Value, path string) *problem {
	if node.Kind != yaml.MappingNode {
		return &problem{node.Line, path, mismatch("keys with values", node)}
	}
	var fields []Field
	var names []string
	if target.Kind() == reflect.Map {
		target.Set(reflect.MakeMap(target.Type()))
	} else {
		fields = Fields(target.Type())
		for _, field := range fields {
			names = append(names, field.Key)
		}
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, name := pair[0], pair[0].Value
		var value reflect.Value
		var tag reflect.StructTag
		if target.Kind() == reflect.Map {
			value = reflect.New(target.Type().Elem()).Elem()
		} else {
			i, err := Choose("key", name, names)
			if err != nil {
				return &problem{key.Line, path, unknownKey{err, name, names}}
			}
			name = names[i]
			value = target.FieldByIndex(fields[i].Index)
			tag = fields[i].Tag
		}
		if first, again := seen[name]; again {
			return &problem{key.Line, path, fmt.Errorf("the key %q is already set on line %d", name, first)}
		}
		seen[name] = key.Line
		if problem := decode(pair[1], value, tag, path+"."+name); problem != nil {
			return problem
		}
		if target.Kind() == reflect.Map {
			target.SetMapIndex(reflect.ValueOf(name).Convert(target.Type().Key()), value)
		}
	}
	return nil
}

func decodeList(node *yaml.Node, target reflect.Value, tag reflect.StructTag, path string) *problem {
	items := node.Content
	if node.Kind == yaml.MappingNode {
		return &problem{node.Line, path, mismatch("a list", node)}
	}
	if node.Kind == yaml.ScalarNode && node.Value != "" && !isNull(node) {
		items = itemsIn(node, target.Type().Elem(), tag)
	}
	if least, most := limits(tag); float64(len(items)) < least {
		return &problem{node.Line, path, fmt.Errorf("the list needs at least %.0f", least)}
	} else if float64(len(items)) > most {
		return &problem{node.Line, path, fmt.Errorf("the list is longer than the limit of %.0f", most)}
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	words := reflect.StructTag(fmt.Sprintf("oneof:%q", tag.Get("oneof")))
	for i, item := range items {
		if problem := decode(item, target.Index(i), words, fmt.Sprintf("%s[%d]", path, i)); problem != nil {
			return problem
		}
	}
	return nil
}

// itemsIn reads a list that was typed without brackets. That is a list of one, unless its items are
// words from a fixed set, which commas then separate.
func itemsIn(node *yaml.Node, item reflect.Type, tag reflect.StructTag) (items []*yaml.Node) {
	if Words(item, tag) == nil {
		return []*yaml.Node{node}
	}
	for word := range strings.SplitSeq(node.Value, ",") {
		items = append(items, &yaml.Node{Kind: yaml.ScalarNode, Value: word, Line: node.Line})
	}
	return items
}

func decodeScalar(node *yaml.Node, target reflect.Value, tag reflect.StructTag) error {
	text := strings.TrimSpace(node.Value)
	switch words := strings.Fields(tag.Get("oneof")); {
	case node.Kind != yaml.ScalarNode:
		return mismatch("a single value", node)
	case target.Kind() == reflect.Bool:
		i, err := Choose("value", text, []string{"true", "false", "yes", "no"})
		target.SetBool(i%2 == 0)
		return err
	case TakesAny(tag) && IsAny(text):
		target.SetInt(Any)
		return nil
	case tag.Get("zero") == AnyWord && IsAny(text):
		target.SetZero()
		return nil
	case len(words) > 0:
		i, err := Choose("value", text, words)
		target.SetString(words[i])
		return err
	case target.Kind() == reflect.String:
		target.SetString(node.Value)
		if isNull(node) {
			target.SetZero()
		}
		return nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if target.CanFloat() && (err != nil || math.IsNaN(number)) {
		return mismatch("a number", node)
	}
	if !target.CanFloat() && (err != nil || number != math.Trunc(number)) {
		if TakesAny(tag) {
			return mismatch("a whole number or "+AnyWord, node)
		}
		return mismatch("a whole number", node)
	}
	if least, most := limits(tag); number < least {
		return fmt.Errorf("%s is below the least value, %s", shorten(text), strconv.FormatFloat(least, 'f', -1, 64))
	} else if number > most {
		return fmt.Errorf("%s is above the limit of %s", shorten(text), strconv.FormatFloat(most, 'f', -1, 64))
	}
	target.Set(reflect.ValueOf(number).Convert(target.Type()))
	return nil
}
