package sensitive

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/DefangLabs/secret-detector/pkg/detectors/aws"
	"github.com/DefangLabs/secret-detector/pkg/detectors/github"
	"github.com/DefangLabs/secret-detector/pkg/detectors/jwt"
	"github.com/DefangLabs/secret-detector/pkg/detectors/mailchimp"
	"github.com/DefangLabs/secret-detector/pkg/detectors/npm"
	"github.com/DefangLabs/secret-detector/pkg/detectors/sendgrid"
	"github.com/DefangLabs/secret-detector/pkg/detectors/slack"
	"github.com/DefangLabs/secret-detector/pkg/detectors/square"
	"github.com/DefangLabs/secret-detector/pkg/secrets"
)

// vendors know tokens by their shape. The library's other detectors are left out: entropy and
// loose prefixes also match request ids and idempotency keys.
var vendors = sync.OnceValue(func() []secrets.Detector {
	return []secrets.Detector{
		aws.NewClientIdDetector(), aws.NewMWSKeyDetector(), github.NewDetector(), jwt.NewDetector(),
		mailchimp.NewDetector(), npm.NewDetector(), sendgrid.NewDetector(), slack.NewDetector(), square.NewDetector(),
	}
})

var (
	// otherToken has the shapes that the library lacks, or knows only at an older length.
	otherToken  = lazy(`^(?:[rs]k_(?:live|test)_\w{8}|whsec_\w{8}|sk-[\w-]{20}|github_pat_\w{20}|gh[pousr]_\w{20}|glpat-[\w-]{20}|AIza[\w-]{35}|eyJ[\w-]{8,}\.eyJ)`)
	urlPassword = lazy(`://[^\s/:@]*:([^\s/@]+)@`)
	scheme      = lazy(`(?i)\b(bearer|basic) +([\w+/.~-]{8,}=*)`)
)

const (
	shortestToken = 16
	idCharacters  = "0123456789abcdef-." // of UUIDs and hashes; no vendor's token has only these
)

func hasSecret(text string) bool {
	if strings.Contains(text, "PRIVATE KEY") && strings.Contains(text, "BEGIN") || hasToken(text) {
		return true
	}
	if strings.Contains(text, "://") && strings.Contains(text, "@") &&
		slices.ContainsFunc(urlPassword().FindAllStringSubmatch(text, -1), func(m []string) bool { return !isPlaceholder(m[1]) }) {
		return true
	}
	lower := strings.ToLower(text)
	if containsAny(lower, "bearer ", "basic ") && slices.ContainsFunc(scheme().FindAllStringSubmatch(text, -1), isCredential) {
		return true
	}
	return containsAny(lower, "pass", "pwd", "secret", "token", "key", "cookie", "credential", "cv") && hasAssignment(text)
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

func hasToken(text string) bool {
	endsWord := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' && r != '.'
	}
	words := map[string]string{}
	for word := range strings.FieldsFuncSeq(text, endsWord) {
		word = strings.Trim(word, ".")
		if len(word) < shortestToken || strings.Trim(word, idCharacters) == "" {
			continue
		}
		if otherToken().MatchString(word) {
			return true
		}
		words[strconv.Itoa(len(words))] = word
	}
	return len(words) > 0 && slices.ContainsFunc(vendors(), func(vendor secrets.Detector) bool {
		found, _ := vendor.ScanMap(words)
		return len(found) > 0
	})
}

// isCredential tells "Bearer 8f3a91c2" from "Bearer authentication failed".
func isCredential(match []string) bool {
	if strings.EqualFold(match[1], "basic") {
		pair, err := base64.StdEncoding.DecodeString(match[2])
		return err == nil && strings.Contains(string(pair), ":") && !strings.ContainsRune(string(pair), unicode.ReplacementChar)
	}
	return !isPlaceholder(match[2]) && (hasDigit(match[2]) || len(match[2]) >= 20)
}

// hasAssignment looks for a secret's name in name=value, "name": "value", name: value or <name>value.
func hasAssignment(text string) bool {
	const longest = 100 // of a name or a value, as far as they are read
	for at, sign := range []byte(text) {
		if sign != '=' && sign != ':' && sign != '>' {
			continue
		}
		before := strings.TrimRight(text[max(at-longest, 0):at], " \t")
		name := strings.TrimRight(before, `"'\`)
		name = name[strings.LastIndexAny(name, " \t\n\"'&?;,:=<>{/")+1:]
		if !isSecretName(name) || strings.HasSuffix(before, "</"+name) {
			continue
		}
		value := strings.TrimLeft(text[at+1:min(at+longest, len(text))], " \t\"'\\")
		if end := strings.IndexAny(value, " \t\r\n\"'\\&,;<}"); end >= 0 {
			value = value[:end]
		}
		isProse := sign == ':' && strings.HasSuffix(before, name) && !hasDigit(value) // "invalid token: expired"
		if !isPlaceholder(value) && !isProse {
			return true
		}
	}
	return false
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

func isSecretName(name string) bool {
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
	}
	if endsIn("token") {
		return !containsAny(name, "page", "next", "continuation", "cursor", "idempoten", "clienttoken", "requesttoken")
	}
	return endsIn("password", "passwd", "passphrase", "pwd", "secret", "cookie", "credential", "credentials", "cvc", "cvv",
		"apikey", "accesskey", "secretkey", "privatekey", "accountkey", "signingkey", "subscriptionkey")
}

// isPlaceholder says whether a value has been redacted already, or was never there.
func isPlaceholder(value string) bool {
	value = strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(value)), "bearer "), "basic ")
	return slices.Contains([]string{"", "redacted", "filtered", "removed", "masked", "null", "none", "true", "false"},
		strings.Trim(value, "[]<>{}()*x•._- "))
}
