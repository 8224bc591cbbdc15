package capture

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/retry/incident"
)

// findKey looks for the idempotency key in the request's headers, helped by the key if it is known.
func (e *exchange) findKey(known string) {
	e.keyHeader = incident.FindKeyHeader(e.sent, known)
	e.key = incident.Unquote(e.sent.Get(e.keyHeader))
}

// followRedirects makes one exchange of each chain of redirects: the first request with the last
// response, which is what the retry code saw. A redirect that nobody followed stays as it is.
func followRedirects(exchanges []exchange) []exchange {
	exchanges = slices.DeleteFunc(exchanges, func(e exchange) bool { return e.method == http.MethodOptions }) // a browser's preflights
	var followed []exchange
	waiting := map[string][]int{} // for each URL, the places in followed that were redirected to it
	for _, e := range exchanges {
		address := resolve(e.url, "")
		queue := waiting[address]
		place := len(followed)
		if i := slices.IndexFunc(queue, func(i int) bool { return e.key == "" || e.key == followed[i].key }); i >= 0 {
			place = queue[i]
			waiting[address] = slices.Delete(queue, i, i+1)
			followed[place].answer = e.answer
			followed[place].via = append(followed[place].via, e.url)
		} else {
			followed = append(followed, e)
		}
		if location := e.header.Get("Location"); e.status/100 == 3 && location != "" {
			target := resolve(e.url, location)
			waiting[target] = append(waiting[target], place)
		}
	}
	return followed
}

// resolve gives the URL that a location names, without the parts in which recorders differ.
func resolve(base, location string) string {
	target, err := url.Parse(base)
	if err == nil {
		target, err = target.Parse(location)
	}
	if err != nil {
		return base + location
	}
	return target.Scheme + "://" + strings.ToLower(target.Hostname()) + target.RequestURI()
}

// pick finds the attempts of one operation.
func pick(exchanges []exchange, options Options) ([]exchange, error) {
	exchanges = slices.DeleteFunc(exchanges, func(e exchange) bool {
		return !slices.ContainsFunc(append(e.via, e.url), func(url string) bool { return strings.Contains(url, options.URL) })
	})
	var keys, failed []string
	seen := map[string]bool{"": true}
	for _, e := range exchanges {
		if seen[e.key] {
			continue
		}
		seen[e.key] = true
		keys = append(keys, e.key)
		if e.failed() {
			failed = append(failed, e.key)
		}
	}
	switch {
	case len(exchanges) == 0:
		return nil, errors.New("no request's URL holds the text of --url")
	case len(keys) == 0:
		return pickWithoutKeys(exchanges, options)
	case options.Key != "" && !seen[options.Key]:
		return nil, fmt.Errorf("no request has the key of --key; the keys are %s", listKeys(keys))
	case options.Key != "":
		return attemptsOf(options.Key, exchanges), nil
	case len(keys) == 1:
		return attemptsOf(keys[0], exchanges), nil
	case options.URL != "" && isOneOperation(exchanges): // a client that changed its key
		return exchanges, nil
	case len(failed) == 1:
		if attempts := attemptsOf(failed[0], exchanges); len(attempts) > 1 {
			return attempts, nil
		}
	}
	return nil, fmt.Errorf("the requests have %d idempotency keys: %s\npick one with --key or, if the client changed its key as it retried, give --url",
		len(keys), listKeys(keys))
}

func pickWithoutKeys(exchanges []exchange, options Options) ([]exchange, error) {
	needsKey := slices.ContainsFunc(exchanges, func(e exchange) bool { return !incident.IsIdempotent(e.method) })
	if needsKey && options.Key == "" {
		return nil, errors.New("no request has an Idempotency-Key header; if the key travels some other way, give it with --key")
	}
	if !isOneOperation(exchanges) {
		return nil, errors.New("the requests are not the attempts of one operation; narrow them with --url")
	}
	return exchanges, nil
}

// attemptsOf gives the requests with a key, and those that lost it: the keyless ones to the same
// place that belong to the same run of failures. A retry without its key is often the incident.
func attemptsOf(key string, exchanges []exchange) []exchange {
	hasKey := func(e exchange) bool { return e.key == key }
	first := exchanges[slices.IndexFunc(exchanges, hasKey)]
	alike := slices.DeleteFunc(slices.Clone(exchanges), func(e exchange) bool {
		return !hasKey(e) && (e.key != "" || e.method != first.method || e.url != first.url)
	})
	from, to := slices.IndexFunc(alike, hasKey), len(alike)-1
	for !hasKey(alike[to]) {
		to--
	}
	var attempts []exchange
	for i, e := range alike {
		over := len(attempts) > 0 && !attempts[len(attempts)-1].failed()
		switch {
		case hasKey(e):
			attempts = append(attempts, e)
		case over:
		case e.failed() || i > to:
			attempts = append(attempts, e)
		case i < from:
			attempts = nil // this success ends an earlier operation
		}
	}
	return attempts
}

// isOneOperation says whether the requests are alike, and only the last can have succeeded.
func isOneOperation(exchanges []exchange) bool {
	last := exchanges[len(exchanges)-1]
	return !slices.ContainsFunc(exchanges[:len(exchanges)-1], func(e exchange) bool {
		return !e.failed() || e.method != last.method || e.url != last.url
	})
}

func listKeys(keys []string) string {
	const most = 10
	var shown []string
	for _, key := range keys[:min(len(keys), most)] {
		shown = append(shown, fmt.Sprintf("%.80q", redactKey(key)))
	}
	if len(keys) > most {
		shown = append(shown, "…")
	}
	return strings.Join(shown, ", ")
}
