package input

import (
	"encoding"
	"encoding/json"
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A BadAssignment is a --set that could not be applied.
type BadAssignment struct {
	Assignment string
	Cause      error
}

func (b *BadAssignment) Error() string { return "--set " + b.Assignment + ": " + b.Cause.Error() }

// Cause takes the "--set" off an error, for an assignment that came from elsewhere.
func Cause(err error) error {
	if bad, ok := errors.AsType[*BadAssignment](err); ok {
		return bad.Cause
	}
	return err
}

// A Setting is one value in a struct, by the dotted key that Set takes.
type Setting struct {
	Key   string
	Tag   reflect.StructTag
	value reflect.Value
}

// Settings lists the values of a struct, those of the structs within it included.
func Settings(structure any) []Setting { return Setting{value: reflect.ValueOf(structure)}.leaves() }

func (s Setting) leaves() (all []Setting) {
	fields := s.fields()
	if fields == nil && s.Key != "" {
		return []Setting{s}
	}
	for _, field := range fields {
		all = append(all, field.leaves()...)
	}
	return all
}

// fields is nil for a single value.
func (s Setting) fields() (all []Setting) {
	if s.value.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range Fields(s.value.Type()) {
		all = append(all, Setting{strings.TrimPrefix(s.Key+"."+field.Key, "."), field.Tag, s.value.FieldByIndex(field.Index)})
	}
	return all
}

// Assignment is what Set needs to give the setting this value.
func (s Setting) Assignment() string { return s.Key + "=" + s.Text() }

// Text is the value in YAML, as short as a person would type it.
func (s Setting) Text() string { return text(s.value) }

var plainWord = regexp.MustCompile(`^\w[\w.-]*$`)

func text(value reflect.Value) string {
	data, _ := json.Marshal(value.Interface()) // JSON is YAML, and settings are plain data
	var word string
	if json.Unmarshal(data, &word) == nil && plainWord.MatchString(word) && !strings.EqualFold(word, "null") {
		return word
	}
	if value.Kind() != reflect.Slice || data[0] == '"' {
		return string(data)
	}
	items := make([]string, value.Len())
	for i := range items {
		items[i] = text(value.Index(i))
	}
	return "[" + strings.Join(items, ",") + "]"
}

// Values lists all that the setting can be, or is nil if that is more than a menu holds.
func (s Setting) Values() (values []string) {
	const mostInMenu = 20
	least, most := limits(s.Tag)
	switch words := strings.Fields(s.Tag.Get("oneof")); {
	case s.value.Kind() == reflect.Bool:
		return []string{"false", "true"}
	case s.value.Kind() == reflect.String && len(words) > 0:
		return words
	case (s.value.CanInt() || s.value.CanUint()) && most-least < mostInMenu:
		for n := int(least); n <= int(most); n++ {
			values = append(values, strconv.Itoa(n))
		}
	}
	return values
}

// Differences lists the assignments that turn one struct into another of the same type.
func Differences(to, from any) []string {
	return Setting{value: reflect.ValueOf(to)}.differences(Setting{value: reflect.ValueOf(from)})
}

func (s Setting) differences(from Setting) (assignments []string) {
	if reflect.DeepEqual(s.value.Interface(), from.value.Interface()) {
		return nil
	}
	fields := s.fields()
	if fields == nil {
		return []string{s.Assignment()}
	}
	// A struct that takes text takes one value for all its fields.
	_, takesText := reflect.New(s.value.Type()).Interface().(encoding.TextUnmarshaler)
	if takesText && !slices.ContainsFunc(fields, func(f Setting) bool { return f.Text() != fields[0].Text() }) {
		return []string{s.Key + "=" + fields[0].Text()}
	}
	for i, before := range from.fields() {
		assignments = append(assignments, fields[i].differences(before)...)
	}
	return assignments
}

// SplitList splits "a, f(b, c)" into "a" and "f(b, c)": a comma within brackets is part of its item.
func SplitList(list string) (items []string) {
	depth := 0
	separates := func(r rune) bool {
		switch r {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(0, depth-1)
		}
		return r == ',' && depth == 0
	}
	for item := range strings.FieldsFuncSeq(list, separates) {
		if trimmed := strings.TrimSpace(item); trimmed != "" {
			items = append(items, trimmed)
		}
	}
	return items
}
