package redis

import (
	"context"
	"slices"
	"strings"

	"github.com/fencesim/fencesim/internal/gate/store"
)

func (s *session) watch(c command) (o outcome, err error) {
	if err := s.db.use(s.selected); err != nil {
		return o, err
	}
	if s.watcher == nil {
		s.watcher, err = s.db.borrow(s.protocol)
		if err != nil {
			return o, err
		}
	}
	replies, err := s.watcher.do(c)
	if err != nil {
		return o, err
	}
	s.watched = append(s.watched, c[1:]...)
	return outcome{reply: replies[0]}, nil
}

// unwatch ends the session's watch, if it has one.
func (s *session) unwatch() error {
	if s.watcher == nil {
		return nil
	}
	_, err := s.watcher.must(command{"UNWATCH"})
	s.forgetWatch()
	return err
}

func (s *session) forgetWatch() {
	s.db.giveBack(s.watcher)
	s.watcher = nil
	s.watched = nil
	s.spoiled = false
}

// Holds implements store.Session.
func (s *session) Holds() store.Holding {
	var parts []string
	switch {
	case s.watcher == nil:
	case s.isSpoiled():
		parts = append(parts, "a watch that fails the next EXEC")
	default:
		keys := slices.Compact(slices.Sorted(slices.Values(s.watched)))
		parts = append(parts, "a watch on "+command(keys).String())
	}
	if s.queued != nil {
		parts = append(parts, s.describeQueue())
	}
	return store.Holding{Text: strings.Join(parts, " and ")}
}

// isSpoiled asks the server whether a watched key has been written, which it shows as the flag d.
func (s *session) isSpoiled() bool {
	if !s.spoiled && s.checkedAt != s.db.writes {
		s.checkedAt = s.db.writes
		clients, _ := s.db.clients() // If the server is lost, the next command says so.
		s.spoiled = strings.Contains(clients[s.watcher.id]["flags"], "d")
	}
	return s.spoiled
}

// Wipe implements store.Session.
func (s *session) Wipe(ctx context.Context) error { return s.Close(ctx) }

// Close implements store.Session.
func (s *session) Close(context.Context) error {
	s.queued = nil
	return s.unwatch()
}
