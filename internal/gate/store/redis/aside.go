package redis

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// aside answers a command that is no step, because it neither reads nor changes any data: the chatter
// with which clients connect, check and cache, and what is queued in a transaction. For any other
// command it returns nil. Whether a client sends such chatter depends on the age of its connection,
// and not on the state, so it must leave no mark on a history.
func (s *session) aside(c command) (reply, error) {
	if s.queued != nil {
		return s.queue(c), nil
	}
	switch c.name() {
	case "MULTI":
		s.queued = []command{}
		return ok, nil
	case "EXEC", "DISCARD":
		return failure("ERR " + c.name() + " without MULTI"), nil
	case "AUTH", "QUIT", "READONLY", "READWRITE":
		return ok, nil
	case "HELLO":
		return s.hello(c)
	case "SELECT":
		return s.choose(c), nil
	case "CLIENT":
		return s.client(c)
	case "SCRIPT":
		return s.script(c)
	case "EVALSHA", "EVALSHA_RO":
		if _, known := s.db.scriptOf(c); !known {
			return failure("NOSCRIPT No matching script. Please use EVAL."), nil
		}
	case "CLUSTER":
		return failure("ERR This instance has cluster support disabled"), nil
	case "WAIT":
		return encode(0), nil
	case "PING", "ECHO", "INFO", "COMMAND", "ROLE":
		return s.forward(c)
	case "CONFIG":
		if c.arg(1) == "GET" {
			return s.forward(c)
		}
	}
	return nil, nil
}

func (s *session) forward(c command) (reply, error) {
	replies, err := s.db.links[s.protocol].do(c)
	if err != nil {
		return nil, err
	}
	return replies[0], nil
}

// queue takes a command inside a transaction. It returns nil for the two that end it.
func (s *session) queue(c command) reply {
	switch c.name() {
	case "EXEC", "DISCARD":
		return nil
	case "MULTI":
		return failure("ERR MULTI calls can not be nested")
	case "WATCH":
		return failure("ERR WATCH inside MULTI is not allowed")
	}
	s.queued = append(s.queued, c)
	return status("QUEUED")
}

// hello switches the protocol. Any password is right, since the client's own would be for another server.
func (s *session) hello(c command) (reply, error) {
	switch version := c.arg(1); version {
	case "":
	case "2", "3":
		s.protocol, _ = strconv.Atoi(version)
	default:
		return failure("NOPROTO unsupported protocol version"), nil
	}
	return s.forward(command{"HELLO"})
}

// choose notes the database that the client asks for. Whichever it is, the client stays in ours.
func (s *session) choose(c command) reply {
	number, err := strconv.Atoi(c.arg(1))
	if err != nil || number < 0 {
		return failure("ERR DB index is out of range")
	}
	s.selected = number
	return ok
}

// use refuses a gate that keeps data in two databases, since we would mix them in our one.
func (d *database) use(selected int) error {
	if d.inUse == nil {
		d.inUse = &selected
	}
	if *d.inUse != selected {
		return refusal(fmt.Sprintf("commands for both database %d and database %d, but a gate may use only one", *d.inUse, selected))
	}
	return nil
}

func (s *session) client(c command) (reply, error) {
	switch c.arg(1) {
	case "SETNAME":
		s.name = c[len(c)-1]
		return ok, nil
	case "GETNAME":
		return blob(s.name), nil
	case "ID", "INFO":
		return s.forward(c)
	case "SETINFO", "NO-EVICT", "NO-TOUCH", "CAPA":
		return ok, nil
	case "TRACKING":
		// With OPTIN, nothing is cached until CLIENT CACHING, which is refused.
		if c.arg(2) == "OFF" || slices.ContainsFunc(c, func(word string) bool { return strings.EqualFold(word, "OPTIN") }) {
			return ok, nil
		}
		fallthrough
	case "CACHING":
		return nil, refusal("CLIENT " + c.arg(1) + ", but fencesim cannot check a cache inside the client; turn client-side caching off")
	}
	// Clients try newer subcommands, and go on without them as they would on an older server.
	return failure(fmt.Sprintf("ERR unknown subcommand %s", quote(cmp.Or(c.arg(1), "CLIENT")))), nil
}

func (s *session) script(c command) (reply, error) {
	switch {
	case c.arg(1) == "LOAD" && len(c) == 3:
		return s.db.load(c[2])
	case c.arg(1) == "EXISTS":
		exist := make([]int, len(c)-2)
		for i, name := range c[2:] {
			if _, known := s.db.scripts[strings.ToLower(name)]; known {
				exist[i] = 1
			}
		}
		return encode(exist), nil
	case c.arg(1) == "FLUSH":
		return ok, nil // The server's cache may hold the scripts of others.
	}
	return nil, nil
}
