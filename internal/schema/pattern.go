package schema

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// patternTime is how long one pattern may backtrack on one string.
const patternTime = time.Second

// compilePattern reads a pattern as ECMAScript with the u flag, as the standard says. One that is not
// is either pydantic's, whose syntax is near to Go's, as in (?P<year>\d+)\z, or zod's without that flag.
// The last comes last because it takes any unknown escape for a plain letter.
func compilePattern(source string) (jsonschema.Regexp, error) {
	linear, linearErr := regexp.Compile(source)
	backtracking, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if linearErr == nil && (err != nil || posixClass.MatchString(source)) {
		return linear, nil
	}
	if err != nil {
		backtracking, err = regexp2.Compile(source, regexp2.ECMAScript)
	}
	if err != nil {
		return nil, err
	}
	backtracking.MatchTimeout = patternTime
	return pattern{backtracking, linear}, nil
}

// posixClass finds the likes of [[:alpha:]], which ECMAScript reads as something else.
var posixClass = regexp.MustCompile(`\[:\^?[a-z]+:\]`)

type pattern struct {
	*regexp2.Regexp
	// linear is nil if the pattern needs backtracking.
	linear *regexp.Regexp
}

// MatchString panics if it cannot tell in time. To answer false would accept the text under "not".
func (p pattern) MatchString(text string) bool {
	matched, err := p.Regexp.MatchString(text)
	switch {
	case err == nil:
		return matched
	case p.linear != nil:
		return p.linear.MatchString(text) // pydantic never backtracks, so ^(\w+\s?)*$ is harmless there
	}
	panic(fmt.Sprintf("the pattern %.80q took more than %v", p, patternTime))
}
