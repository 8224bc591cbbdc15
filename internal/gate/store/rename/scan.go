package rename

import (
	"iter"
	"strconv"
	"strings"
)

var (
	uuid  = kind{word: "uuid", unique: true}
	token = kind{word: "token", unique: true}
)

// Sequences count in ranges that ordinary data seldom touches, that lie below today's Unix time, and
// that fit a 32-bit column.
const (
	serialBase     = 613_000_000
	serialsInRange = 1_000_000
	serialRanges   = 250
)

// FirstSerial returns the number at which a store's k-th sequence must start, from k = 0, for its ids
// to be recognized. It may count up 999,998 times from there.
func FirstSerial(k int) int64 {
	return serialBase + int64(k%serialRanges)*serialsInRange + 1
}

// A match is an id or a time, and its place in a text.
type match struct {
	value
	start, end int
}

// scan finds the ids and times in a text, from left to right. Each starts where a run of letters and
// digits does, or where a token does.
func (n *Names) scan(text string) iter.Seq[match] {
	return func(yield func(match) bool) {
		for i := 0; i < len(text); {
			if !isWordByte(text[i]) && n.shapes.matchBase64(text[i:]) == 0 {
				i++
				continue
			}
			v, length := n.recognize(text[i:])
			if length > 0 && !yield(match{v, i, i + length}) {
				return
			}
			if length == 0 {
				length = max(1, span(text[i:], isAlphanumeric))
			}
			i += length
		}
	}
}

// recognize returns the id or time with which a text starts, and its length, which is 0 if there is none.
func (n *Names) recognize(text string) (value, int) {
	if length := n.shapes.matchBase64(text); length > 0 {
		return value{token, text[:length]}, length
	}
	if isUUID(text) {
		// Versions 3 and 5 are computed from a name, and others are seldom real.
		if n.shapes.anyUUID || isRandomUUID(text) {
			return value{uuid, plainUUID(text)}, uuidLength
		}
		return value{}, 0
	}
	if length := n.shapes.match(text); length > 0 {
		if length == len("0123456789abcdef")*2 && span(text, isHex) == length {
			return value{uuid, strings.ToLower(text[:length])}, length // It may be a UUID without its dashes.
		}
		return value{token, text[:length]}, length
	}
	digits := span(text, isDigit)
	if digits == 0 {
		return value{}, 0
	}
	if v, length := n.recognizeTime(text); length > 0 {
		return v, length
	}
	return recognizeSerial(text, digits)
}

func recognizeSerial(text string, digits int) (value, int) {
	if digits != len("613000000") || digits != span(text, isAlphanumeric) {
		return value{}, 0
	}
	number, _ := strconv.Atoi(text[:digits])
	offset := number - serialBase
	if offset < 0 || offset >= serialRanges*serialsInRange || offset%serialsInRange == 0 {
		return value{}, 0
	}
	return value{kind{word: "id", sequence: offset/serialsInRange + 1}, text[:digits]}, digits
}

const (
	uuidPattern = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	uuidLength  = len(uuidPattern)
)

func isUUID(text string) bool {
	return fits(text, uuidPattern) && span(text[uuidLength:], isAlphanumeric) == 0
}

func isRandomUUID(text string) bool {
	const version = len("xxxxxxxx-xxxx-")
	return strings.IndexByte("1467", text[version]) >= 0
}

func plainUUID(text string) string {
	return strings.ToLower(strings.ReplaceAll(text[:uuidLength], "-", ""))
}

// fits says whether a text starts with a pattern, in which x is a hexadecimal digit, 9 a decimal one,
// and ? any byte.
func fits(text, pattern string) bool {
	if len(text) < len(pattern) {
		return false
	}
	for i := range len(pattern) {
		want, got := pattern[i], text[i]
		if ok := want == got || want == '?' || want == 'x' && isHex(got) || want == '9' && isDigit(got); !ok {
			return false
		}
	}
	return true
}

// span returns how many bytes at the start of a text belong to a class.
func span(text string, belongs func(byte) bool) int {
	for i := range len(text) {
		if !belongs(text[i]) {
			return i
		}
	}
	return len(text)
}

func isDigit(b byte) bool        { return '0' <= b && b <= '9' }
func isUpper(b byte) bool        { return 'A' <= b && b <= 'Z' }
func isHex(b byte) bool          { return isDigit(b) || 'a' <= b && b <= 'f' || 'A' <= b && b <= 'F' }
func isAlphanumeric(b byte) bool { return isDigit(b) || isUpper(b) || 'a' <= b && b <= 'z' }
func isJoiner(b byte) bool       { return b == '-' || b == '_' }
func isWordByte(b byte) bool     { return isAlphanumeric(b) || isJoiner(b) }
