package scenarios

import (
	"encoding"
	"encoding/json"
	"reflect"
	"strconv"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/fencesim/fencesim/internal/input"
)

// Schema describes a scenario file to editors, from the same tags that the loader reads. It has the
// plain spelling only: the loader also forgives letter case, quoted numbers and a list of one without brackets.
func Schema() *jsonschema.Schema {
	defaults := Default()
	defaults.Name = "" // it comes from the file's
	schema := describe(reflect.ValueOf(defaults), "")
	schema.Schema = "http://json-schema.org/draft-07/schema#"
	schema.Title = "fencesim scenario"
	schema.Description = "A design, the bounds to check it within, and what should come of that. Every key is optional."
	return schema
}

// describe gives the schema of a value's type, with the value as its default.
func describe(value reflect.Value, tag reflect.StructTag) *jsonschema.Schema {
	schema := &jsonschema.Schema{}
	_, takesText := reflect.New(value.Type()).Interface().(encoding.TextUnmarshaler)
	switch kind := value.Kind(); {
	case kind == reflect.Pointer:
		schema = describe(reflect.New(value.Type().Elem()).Elem(), tag)
		schema.Default = nil
		return schema
	case kind == reflect.Struct && len(input.Fields(value.Type())) > 0:
		return describeStruct(value, takesText)
	case kind == reflect.Slice:
		words := reflect.StructTag("oneof:" + strconv.Quote(tag.Get("oneof")))
		schema.Type = "array"
		schema.Items = describe(reflect.New(value.Type().Elem()).Elem(), words)
		schema.MinItems, schema.MaxItems = bound[int](tag, "min"), bound[int](tag, "max")
		if takesText {
			schema = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, schema}}
		}
	case kind == reflect.Bool:
		schema.Type = "boolean"
	case value.CanInt(), value.CanFloat():
		schema.Type = "number"
		if value.CanInt() {
			schema.Type = "integer"
		}
		schema.Minimum, schema.Maximum = bound[float64](tag, "min"), bound[float64](tag, "max")
		if input.TakesAny(tag) {
			schema = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{schema, {Type: "string", Enum: []any{input.AnyWord}}}}
		}
	default:
		schema.Type = "string"
		for _, word := range input.Words(value.Type(), tag) {
			schema.Enum = append(schema.Enum, word)
		}
	}
	if !value.IsZero() || value.CanInt() {
		schema.Default, _ = json.Marshal(value.Interface())
	}
	return schema
}

func describeStruct(value reflect.Value, takesText bool) *jsonschema.Schema {
	nothing := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	schema := &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: nothing}
	fields := input.Fields(value.Type())
	for _, field := range fields {
		property := describe(value.FieldByIndex(field.Index), field.Tag)
		property.Description = field.Tag.Get("doc")
		schema.Properties[field.Key] = property
		schema.PropertyOrder = append(schema.PropertyOrder, field.Key)
		if field.Tag.Get("required") != "" {
			schema.Required = append(schema.Required, field.Key)
		}
	}
	if !takesText {
		return schema
	}
	// Such a struct takes one value for all its fields.
	one := describe(value.FieldByIndex(fields[0].Index), fields[0].Tag)
	one.Default = nil
	return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{one, schema}}
}

func bound[N int | float64](tag reflect.StructTag, key string) *N {
	n, err := strconv.ParseFloat(tag.Get(key), 64)
	if err != nil {
		return nil
	}
	return new(N(n))
}
