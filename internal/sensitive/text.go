package sensitive

import (
	"net/url"
	"regexp"
	"strings"
	"sync"
)

// redacted is the text that may stand where something sensitive was.
const redacted = "[redacted]"

const (
	secret = "a secret"
	card   = "a card number"
	email  = "an email address"
)

// lazy compiles a pattern when it is first needed, so that no other command pays for it at start-up.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// InText names the kind of sensitive value that a text holds, or returns "".
func InText(text string) string {
	kind := inPlainText(text)
	if kind == "" && strings.Contains(text, "%") { // url.QueryUnescape would give up at a stray percent sign
		return inPlainText(percentEscape().ReplaceAllStringFunc(text, func(escape string) string {
			decoded, _ := url.QueryUnescape(escape)
			return decoded
		}))
	}
	return kind
}

// InIdentifier says whether anything sensitive is among the parts that an id was joined from, as
// the card number is in order_4242424242424242. InText lets that pass, because so many ids look like it.
func InIdentifier(id string) bool {
	return InText(id) != "" || hasCard(notDigits().ReplaceAllString(id, " "))
}

var notDigits = lazy(`\D+`)

var percentEscape = lazy(`%[[:xdigit:]]{2}`)

func inPlainText(text string) string {
	switch {
	case hasSecret(text):
		return secret
	case hasCard(text):
		return card
	case hasEmail(text):
		return email
	}
	return ""
}

var (
	address   = lazy(`[\pL\pN_+-]@(?:[\pL\pN-]+\.)+(\pL{2,})`)
	imageFile = lazy(`^(?i:png|jpe?g|gif|svg|webp)$`)
)

func hasEmail(text string) bool {
	if !strings.Contains(text, "@") {
		return false
	}
	for _, match := range address().FindAllStringSubmatch(text, -1) {
		if !imageFile().MatchString(match[1]) { // logo@2x.png
			return true
		}
	}
	return false
}

var (
	// cardLayout is a number as cards print it, or bare; not a fraction, nor the tail of an id such as ord_123.
	cardLayout = lazy(`(?:^|[^\w.]|\D\.|(?i:card|pan|cc)_?)(\d{13,19}|\d{4}(?:[ .+-]\d{4}){3}|\d{4}[ .+-]\d{6}[ .+-]\d{4,5})\b`)
	// cardIssuer holds the prefixes and lengths of Visa, Mastercard, Mir, Amex, Diners, JCB, Discover and UnionPay.
	cardIssuer = lazy(`^(?:4(?:\d{12}|\d{15}|\d{18})|(?:5[0-8]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}(?:\d\d)?|35\d{14}|6(?:\d{15}|\d{18}))$`)
)

func hasCard(text string) bool {
	if !hasDigitRun(text) {
		return false
	}
	for {
		at := cardLayout().FindStringSubmatchIndex(text)
		if at == nil {
			return false
		}
		groups := strings.FieldsFunc(text[at[2]:at[3]], func(r rune) bool { return r < '0' })
		if digits := strings.Join(groups, ""); cardIssuer().MatchString(digits) && passesLuhn(digits) {
			return true
		}
		text = text[at[2]+len(groups[0]):] // a card may start at the next group
	}
}

// hasDigitRun spares most texts the patterns: a card has 13 digits with only separators between.
func hasDigitRun(text string) bool {
	run := 0
	for _, c := range []byte(text) {
		if c >= '0' && c <= '9' {
			run++
			if run == 13 {
				return true
			}
		} else if c != ' ' && c != '-' && c != '.' && c != '+' {
			run = 0
		}
	}
	return false
}

func passesLuhn(digits string) bool {
	sum := 0
	for i := range len(digits) {
		digit := int(digits[len(digits)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}
