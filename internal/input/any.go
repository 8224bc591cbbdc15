package input

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Any is what a whole number with the tag any:"true" holds for the word "any". It is above the limit
// of every such number, so it compares as greater than all that can be typed.
const Any = 1 << 30

// AnyWord is how Any is written.
const AnyWord = "any"

// TakesAny says whether a field with this tag may be Any.
func TakesAny(tag reflect.StructTag) bool { return tag.Get("any") != "" }

// IsAny says whether typed text is a word for Any.
func IsAny(text string) bool { return strings.EqualFold(text, AnyWord) || IsUnlimited(text) }

// IsUnlimited says whether typed text is a word that can only mean "no limit".
func IsUnlimited(text string) bool {
	return slices.Contains([]string{"unlimited", "unbounded", "infinite", "infinity", "inf", "no limit"}, strings.ToLower(text))
}

// MarshalWithAny is json.Marshal for a struct of limits, with the word in place of each Any.
func MarshalWithAny(limits any) ([]byte, error) {
	data, err := json.Marshal(limits)
	return bytes.ReplaceAll(data, []byte(`":`+strconv.Itoa(Any)), []byte(`":"`+AnyWord+`"`)), err
}
