// Package stores turns what --store is given into servers.
package stores

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/gate/store/postgres"
	"github.com/fencesim/fencesim/internal/gate/store/redis"
	"github.com/fencesim/fencesim/internal/gate/store/server"
)

// kinds has the kind of store for each word and each scheme of a URL.
var kinds = map[string]string{
	"postgres": "postgres", "postgresql": "postgres",
	"redis": "redis", "rediss": "redis", "valkey": "redis", "valkeys": "redis", "unix": "redis",
}

// Kind returns the word for a store that is given as a word or a URL, or "" if it is neither.
func Kind(store string) string {
	name, _, isURL := strings.Cut(strings.TrimSpace(store), "://")
	name = strings.ToLower(name)
	if name == "unix" && !isURL {
		return ""
	}
	return kinds[name]
}

// Open starts a throwaway server for each word, and connects to each URL. No error repeats what it
// was given, since that may hold a password.
func Open(ctx context.Context, given []string) (servers []store.Server, err error) {
	var seen []string
	for _, one := range given {
		switch kind := Kind(one); {
		case kind == "":
			return nil, errors.New("a store is postgres, redis, or a URL that begins with postgres:// or redis://")
		case slices.Contains(seen, kind):
			return nil, fmt.Errorf("%s is given twice, but a gate finds only one store of each kind", kind)
		default:
			seen = append(seen, kind)
		}
	}
	for _, one := range given {
		s, err := open(ctx, strings.TrimSpace(one))
		if err != nil {
			for _, s := range servers {
				s.Close()
			}
			return nil, err
		}
		servers = append(servers, s)
	}
	return servers, nil
}

func open(ctx context.Context, given string) (store.Server, error) {
	switch isURL := strings.Contains(given, "://"); {
	case Kind(given) == "redis" && isURL:
		return redis.Connect(ctx, given)
	case Kind(given) == "redis":
		return redis.Start(ctx)
	case isURL:
		return postgres.Connect(given)
	}
	throwaway, err := server.Postgres(ctx)
	if err != nil {
		return nil, err
	}
	return postgres.Own(throwaway)
}
