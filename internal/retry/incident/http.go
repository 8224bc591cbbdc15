package incident

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// DefaultKeyHeader is where a partner looks for the key, unless its trace names another header.
const DefaultKeyHeader = "Idempotency-Key"

// FindKeyHeader names the header in which a request carries its idempotency key: one with a name
// such as X-Idempotency-Key, or else one that holds the known key. It returns "" if there is none.
func FindKeyHeader(header http.Header, known string) string {
	var holder string
	for _, name := range slices.Sorted(maps.Keys(header)) {
		value := Unquote(header.Get(name))
		if value != "" && strings.HasSuffix(name, DefaultKeyHeader) {
			return name
		}
		if value != "" && value == known && holder == "" {
			holder = name
		}
	}
	return holder
}

// Unquote takes the quotes off a key. The IETF draft on Idempotency-Key sends it as a quoted string.
func Unquote(key string) string {
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		return key[1 : len(key)-1]
	}
	return key
}

// IsSafe says whether a method asks for no change at all (RFC 9110, section 9.2.1).
func IsSafe(method string) bool {
	return method == http.MethodGet || method == http.MethodHead || method == http.MethodOptions || method == http.MethodTrace
}

// IsIdempotent says whether a repeated request has the effect of one, with no key (RFC 9110, section 9.2.2).
func IsIdempotent(method string) bool {
	return IsSafe(method) || method == http.MethodPut || method == http.MethodDelete
}
