package schema

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The keywords, by what their values hold.
var (
	holdSchemas = strings.Fields(`items prefixItems contains additionalProperties propertyNames unevaluatedItems
		unevaluatedProperties allOf anyOf oneOf not if then else contentSchema`)
	holdSchemasByName = strings.Fields(`properties patternProperties dependentSchemas dependencies $defs definitions`)
	holdValues        = strings.Fields(`$id $ref $anchor $dynamicRef $dynamicAnchor type enum const multipleOf maximum
		exclusiveMaximum minimum exclusiveMinimum maxLength minLength pattern maxItems minItems uniqueItems maxContains
		minContains maxProperties minProperties required dependentRequired`)
	// Annotations bind nothing. The second line is from outside the standard, and written by schema generators.
	annotations = strings.Fields(`$comment title description default deprecated readOnly writeOnly examples format contentEncoding contentMediaType
		example discriminator externalDocs xml markdownDescription enumNames propertyOrdering errorMessage`)

	keywords = slices.Concat(holdSchemas, holdSchemasByName, holdValues, annotations)
)

var knownDraft = regexp.MustCompile(`^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)

// modernize rewrites a schema and all within it as draft 2020-12. Generators mix the drafts, and a
// validator for one would ignore the keywords of another. It refuses an unknown keyword, because under
// the standard a mistyped "required", or a file that is no schema at all, accepts every output.
func modernize(value any) error {
	if list, ok := value.([]any); ok {
		for _, item := range list {
			if err := modernize(item); err != nil {
				return err
			}
		}
	}
	schema, ok := value.(object)
	if !ok {
		return nil // the library refuses what is no schema
	}
	if draft, given := schema["$schema"]; given && !knownDraft.MatchString(fmt.Sprint(draft)) {
		return fmt.Errorf("$schema is %q, and only the drafts from 4 to 2020-12 are supported", fmt.Sprint(draft))
	}
	delete(schema, "$schema")
	if err := modernizeTuple(schema); err != nil {
		return err
	}
	modernizeBound(schema, "exclusiveMinimum", "minimum")
	modernizeBound(schema, "exclusiveMaximum", "maximum")
	renameConstraints(schema)
	modernizeReferences(schema)
	modernizeNullable(schema)

	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		var inner any
		switch {
		case slices.Contains(holdSchemas, keyword):
			inner = schema[keyword]
		case slices.Contains(holdSchemasByName, keyword):
			inner = inOrderOfNames(schema[keyword])
		case strings.HasPrefix(keyword, "$recursive"):
			return fmt.Errorf("%s is not supported; use $dynamicRef and $dynamicAnchor", keyword)
		case !slices.Contains(keywords, keyword) && !strings.HasPrefix(keyword, "x-"):
			return fmt.Errorf("unknown keyword %q would check nothing; correct it, or start its name with \"x-\"", keyword)
		}
		if err := modernize(inner); err != nil {
			return err
		}
	}
	return nil
}

func inOrderOfNames(value any) (schemas []any) {
	named, _ := value.(object)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		schemas = append(schemas, named[name])
	}
	return schemas
}

func move(from object, keyword string, to object, newKeyword string) {
	if value, given := from[keyword]; given {
		delete(from, keyword)
		to[newKeyword] = value
	}
}

// modernizeTuple turns "items": [A, B] with "additionalItems": C into "prefixItems": [A, B] with "items": C.
func modernizeTuple(schema object) error {
	if _, isTuple := schema["items"].([]any); isTuple {
		if schema["prefixItems"] != nil {
			return errors.New("both items and prefixItems list the first items; keep one")
		}
		move(schema, "items", schema, "prefixItems")
	}
	if schema["prefixItems"] != nil && schema["items"] == nil {
		move(schema, "additionalItems", schema, "items")
	}
	delete(schema, "additionalItems") // without a tuple, no item is additional
	if tuple, isTuple := schema["prefixItems"].([]any); isTuple && len(tuple) == 0 {
		delete(schema, "prefixItems") // zod's empty tuple, which the standard forbids
	}
	return nil
}

// modernizeBound turns "minimum": 5 with "exclusiveMinimum": true into "exclusiveMinimum": 5.
func modernizeBound(schema object, exclusive, inclusive string) {
	switch schema[exclusive] {
	case true:
		move(schema, inclusive, schema, exclusive)
	case false:
		delete(schema, exclusive)
	}
}

// pydanticConstraints are what pydantic emits under its own names for a union, or for a number with a validator.
var pydanticConstraints = map[string]string{
	"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum", "multiple_of": "multipleOf",
}

func renameConstraints(schema object) {
	for constraint, keyword := range pydanticConstraints {
		if schema[keyword] == nil {
			move(schema, constraint, schema, keyword)
		}
	}
}

var (
	tupleItem = regexp.MustCompile(`/items(/\d+(/|$))`)
	tupleRest = regexp.MustCompile(`/additionalItems(/|$)`)
)

// modernizeReferences renames the old kinds of anchor, and follows the keywords that modernizeTuple moves.
func modernizeReferences(schema object) {
	if id, _ := schema["$id"].(string); strings.HasPrefix(id, "#") {
		delete(schema, "$id")
		if len(id) > 1 && id[1] != '/' { // a pointer only repeats where the schema is
			schema["$anchor"] = id[1:]
		}
	}
	if _, isName := schema["id"].(string); isName {
		delete(schema, "id") // zod writes the name of a definition there, and refers to it by its place
	}
	if ref, ok := schema["$ref"].(string); ok {
		file, pointer, _ := strings.Cut(ref, "#")
		pointer = tupleItem.ReplaceAllString(pointer, "/prefixItems$1")
		schema["$ref"] = file + "#" + tupleRest.ReplaceAllString(pointer, "/items$1")
	}
}

// modernizeNullable lets null through a schema with OpenAPI's "nullable": true. Only the keywords that can
// reject null are put under a condition, so that a $ref to the schema's properties or items still finds them.
func modernizeNullable(schema object) {
	nullable, isFlag := schema["nullable"].(bool)
	if isFlag {
		delete(schema, "nullable")
	}
	if !nullable {
		return
	}
	otherwise := object{}
	for _, keyword := range strings.Fields("type enum const $ref $dynamicRef allOf anyOf oneOf not if then else") {
		move(schema, keyword, otherwise, keyword)
	}
	schema["if"] = object{"type": "null"}
	schema["else"] = otherwise
}
