package input

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Field is a field of a struct that a document can set.
type Field struct {
	Key string
	reflect.StructField
}

// knownFields has the Fields of each type that was asked for, since reflection is slow to list them.
var knownFields sync.Map

// Fields lists the keys of a struct type, those of embedded structs included. The list is shared.
func Fields(structure reflect.Type) []Field {
	if known, ok := knownFields.Load(structure); ok {
		return known.([]Field)
	}
	var fields []Field
	for _, field := range reflect.VisibleFields(structure) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
			fields = append(fields, Field{key, field})
		}
	}
	knownFields.Store(structure, fields)
	return fields
}

// limits reads the tags min and max. Without them, a number may be any that JSON carries exactly.
func limits(tag reflect.StructTag) (least, most float64) {
	bound := func(key string, otherwise float64) float64 {
		if value, err := strconv.ParseFloat(tag.Get(key), 64); err == nil {
			return value
		}
		return otherwise
	}
	return bound("min", -(1<<53 - 1)), bound("max", 1<<53-1)
}

// Words lists all that a text of this type and tag can be, or is nil if it can be anything.
func Words(text reflect.Type, tag reflect.StructTag) []string {
	if listed, ok := reflect.Zero(text).Interface().(interface{ Words() []string }); ok {
		return listed.Words()
	}
	return slices.Collect(strings.FieldsSeq(tag.Get("oneof")))
}
