package audit

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/input/jsonl"
)

// This file tells the lines of other events, which an audit skips, from those that may be calls in a
// form that it does not know. The latter take away the pass until the user maps or ignores them.

// A suspicion says why a line may hold more than was understood. Of those of one kind, only the first is reported.
type suspicion struct{ kind, why string }

var binaryData = suspicion{"binary", "the line is binary data, which may hide calls; name each compressed file by itself"}

// The first two match lower-case text. A name is given as in "attempt":17, attempt_id=17 or attempt job-17,
// with any quotes escaped by a wrapper.
var (
	attemptNamed    = regexp.MustCompile(`attempt(?:[_. -]?(?:id|no|num|number))?(?:\\*["']?\s*[:=]\s*(null)?|\s+\S*\d)`)
	generationNamed = regexp.MustCompile(`(?:generation|\bgen)(?:[_. -]?(?:id|no|num|number))?(?:\\*["']?\s*[:=]\s*(null)?|\s+#?\d)`)
	callNamed       = regexp.MustCompile(`(?i)\bop\\*["']?\s*[:=]>?\s*\\*["']?(open|label|seal|read)\b`)
	callWord        = regexp.MustCompile(`(?i)(?:^|[^a-z])(open|label|seal|read)(?:s|l?ed|l?ing)?(?:$|[^a-z])`)
)

// namesGeneration reports whether a line names an attempt and a generation, at any depth and in any syntax.
func namesGeneration(line []byte) bool {
	// Most lines fail these plain searches, which are a hundred times faster.
	if !bytes.Contains(line, []byte("ttempt")) && !bytes.Contains(line, []byte("TTEMPT")) {
		return false
	}
	text := bytes.ToLower(line)
	return bytes.Contains(text, []byte("gen")) && hasValue(attemptNamed, text) && hasValue(generationNamed, text)
}

// hasValue reports whether the text gives the name a value other than null.
func hasValue(name *regexp.Regexp, text []byte) bool {
	for {
		match := name.FindSubmatchIndex(text)
		if match == nil {
			return false
		}
		if isNull := match[2] >= 0; !isNull {
			return true
		}
		text = text[match[1]:]
	}
}

// isBinary allows the control characters that programs write to a terminal.
func isBinary(line []byte) bool {
	const bell, escape = 0x07, 0x1b
	return slices.ContainsFunc(line, func(b byte) bool { return b < bell || b > '\r' && b < ' ' && b != escape })
}

// takeText takes a line that is no JSON object.
func (r *reader) takeText(line []byte) {
	const kind = "not JSON"
	named := namesGeneration(line)
	switch {
	case isBinary(line):
		r.passOver(line, kind, func() suspicion { return binaryData })
	case named && callNamed.Match(line):
		r.refuse(line, "each line must hold one whole JSON object, and this call is in another form; convert it with --map")
	case named:
		r.passOver(line, kind, func() suspicion {
			return suspicion{likeThis(line), "the line names an attempt and a generation, but is no JSON object; convert it with --map" + ignoreHint(line)}
		})
	case bytes.IndexByte(line, '"') >= 0 && bytes.Contains(bytes.ToLower(line), []byte(`"op"`)) && callNamed.Match(line):
		r.passOver(line, kind, func() suspicion {
			return suspicion{"part", "the line may be a part of a call, but each line must hold one whole JSON object" + ignoreHint(line)}
		})
	default:
		r.skip(kind)
	}
}

// takeOther takes an object whose op, if it has one, is no call.
func (r *reader) takeOther(line, op []byte) {
	kind := "with no op"
	if len(op) > 0 {
		kind = fmt.Sprintf("with op %.30q", op)
	}
	direct := r.lines.Has(attemptField) && r.lines.Has(generationField)
	switch {
	case r.lines.Has(generationField) && wordIndex(r.lines.Optional(resultField), resultWords) == 0:
		r.refuse(line, fmt.Sprintf("the line accepts something for a generation, but its op is %.30q and not label; %s", op, opAdvice(line)))
	case !direct && !namesGeneration(line):
		r.skip(kind)
	case !direct && len(op) == 0 && callNamed.Match(line):
		r.refuse(line, "the line wraps a call; unwrap it with "+unwrapping(line))
	default:
		r.passOver(line, kind, func() suspicion {
			event, _ := eventOf(line)
			return suspicion{event.Key + likeThis(event.Text), "the line names an attempt and a generation, but is no call; " + opAdvice(line)}
		})
	}
}

// opAdvice names the key that seems to hold the op. It offers --ignore only where none does.
func opAdvice(line []byte) string {
	event, found := eventOf(line)
	if !found {
		for value := range jsonl.Values(line) {
			if wordIndex(value.Text, opWords) >= 0 {
				event, found = value, true
			}
		}
	}
	if !found {
		return "it has no op" + ignoreHint(line)
	}
	seen := fmt.Sprintf("its %.30q is %.40q", event.Key, event.Text)
	word := callWord.FindSubmatch(event.Text)
	if word == nil {
		return seen + ignoreHint(line)
	}
	return fmt.Sprintf(`%s; if that means "op": %q, say so with --map, and if not, use --ignore`, seen, bytes.ToLower(word[1]))
}

var plainPath = regexp.MustCompile(`^[a-zA-Z_]\w*(\.[a-zA-Z_]\w*)*$`)

// unwrapping gives the flag that takes a call out of its wrapper.
func unwrapping(line []byte) string {
	for value := range jsonl.Values(line) {
		path, nested := strings.CutSuffix(value.Key, ".op")
		if (nested || callNamed.Match(value.Text)) && plainPath.MatchString(path) {
			return "--map '." + path + " // .'"
		}
	}
	return "--map"
}

var (
	ownKey      = regexp.MustCompile(`(?i)^(op|attempt|generation|time|end|label|hash|id|truth|unknown)$`)
	resultKey   = regexp.MustCompile(`(?i)result|outcome|verdict|decision|disposition|status|response|reply|return|accept|reject|stored|applied|^res$`)
	resultValue = regexp.MustCompile(`(?i)(^|[^a-z])(accept|reject|duplicate)(e?d)?($|[^a-z])|^(true|false)$`)
	noAnswer    = regexp.MustCompile(`(?i)timed?[ _-]?out|deadline|cancel|unknown|pending|error|^err$`)
)

// mostSearched bounds the time that suspectOutcome spends on one line.
const mostSearched = 20_000

// suspectOutcome checks a label with no result, or a seal with no count. Both are legal, but if the
// outcome only sits under another key, a violation would go unseen.
func (r *reader) suspectOutcome(line []byte) {
	missing, likely := fieldKeys[resultField], isLikelyResult
	if r.op == opSeal {
		missing, likely = fieldKeys[authsField], isLikelyCount
	}
	searched := 0
	for value := range jsonl.Values(line) {
		searched++
		if searched > mostSearched {
			why := fmt.Sprintf("the %s has no %q, and too many other values to search for it; pick its keys with --map", opWords[r.op], missing)
			r.gap = r.firstOfKind(suspicion{"large", why})
			return
		}
		if len(value.Text) == 0 || !likely(value) || r.ignored.hasValue(value) {
			continue
		}
		why := fmt.Sprintf("the %s has no %q, but its %.40q is %.40q; rename that key with --map, or if it means something else, give --ignore '%s=*'",
			opWords[r.op], missing, value.Key, value.Text, strings.ReplaceAll(value.Key, "'", `'\''`))
		r.gap = r.firstOfKind(suspicion{missing + value.Key, why})
		return
	}
}

func isLikelyResult(value jsonl.Value) bool {
	if ownKey.MatchString(value.Key) || noAnswer.MatchString(value.Key) {
		return false
	}
	return resultValue.Match(value.Text) || resultKey.MatchString(value.Key) && !noAnswer.Match(value.Text)
}

func isLikelyCount(value jsonl.Value) bool {
	if len(bytes.Trim(value.Text, "0123456789")) > 0 {
		return false
	}
	key := strings.ToLower(value.Key)
	has := func(part string) bool { return strings.Contains(key, part) }
	return has("auths") || has("auth") && has("count") || has("authorizations") || has("approvals") ||
		slices.Contains([]string{"count", "result", "return", "returns", "returned"}, key)
}
