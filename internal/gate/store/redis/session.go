package redis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A session is what Redis would remember of one client's connection. Since we keep it here, clients
// share our connections to the server, and one that connects anew costs the server nothing.
type session struct {
	db       *database
	protocol int
	name     string
	// selected is the number of the database that the client believes it is in.
	selected int

	// queued has the commands since MULTI. It is nil outside a transaction.
	queued []command
	// stepwise says that the client waits for a reply after MULTI. Other calls that share its connection
	// can then slip commands into its transaction, so each queued command is a step.
	stepwise bool
	// watcher is the session's own connection to the server, while it watches some keys.
	watcher *link
	watched []string
	// spoiled says that a watched key has been written, as of the database's write number checkedAt.
	spoiled   bool
	checkedAt int
}

// An outcome is what became of a step.
type outcome struct {
	reply reply
	// blocked says that the command waits for data, and has had no effect.
	blocked bool
	// gap says why no pass can be trusted after this.
	gap string
}

// A refusal says that the gate asked for something that we cannot check, or must not allow.
type refusal string

func (r refusal) Error() string { return "the gate sent Redis " + string(r) }

// step runs a command that aside has left alone.
func (s *session) step(c command) (outcome, error) {
	switch c.name() {
	case "WATCH":
		return s.watch(c)
	case "UNWATCH":
		return outcome{reply: ok}, s.unwatch()
	case "DISCARD":
		s.queued = nil
		return outcome{reply: ok}, s.unwatch()
	case "EXEC":
		queued := s.queued
		s.queued = nil
		return s.transact(queued, cmp.Or(s.watcher, s.db.links[s.protocol]))
	}
	if s.db.commands[c.name()].blocking {
		return s.poll(c)
	}
	sent, err := s.translate(c)
	if err != nil {
		return outcome{}, err
	}
	replies, err := s.db.links[s.protocol].do(sent)
	if err != nil {
		return outcome{}, err
	}
	return outcome{reply: inOrder(c, replies[0], s.db.names.Mask), gap: s.db.gapOf(c)}, refusalIn(replies[0])
}

// transact runs commands between MULTI and EXEC.
func (s *session) transact(commands []command, l *link) (o outcome, err error) {
	all := []command{{"MULTI"}}
	for _, c := range commands {
		sent, err := s.translate(c)
		if err != nil {
			return o, err
		}
		all = append(all, sent)
		o.gap = cmp.Or(o.gap, s.db.gapOf(c))
	}
	replies, err := l.do(append(all, command{"EXEC"})...)
	if err != nil {
		return o, err
	}
	if l == s.watcher {
		s.forgetWatch()
	}
	o.reply = replies[len(replies)-1]
	if !o.reply.isAggregate() {
		return o, nil
	}
	results := o.reply.items()
	for i, c := range commands {
		err = cmp.Or(err, refusalIn(results[i]))
		results[i] = inOrder(c, results[i], s.db.names.Mask)
	}
	o.reply = o.reply.withItems(results)
	return o, err
}

// poll runs a blocking command inside a transaction, where the server never lets it wait.
func (s *session) poll(c command) (outcome, error) {
	o, err := s.transact([]command{c}, s.db.links[s.protocol])
	if err != nil || !o.reply.isAggregate() {
		return o, err
	}
	o.reply = o.reply.items()[0]
	o.blocked = o.reply.isNil() && waitsForEver(c)
	return o, nil
}

// translate returns what the server is sent for a client's command, unless that is refused.
func (s *session) translate(c command) (command, error) {
	info, known := s.db.commands[c.name()]
	if !info.readOnly {
		s.db.written()
	}
	if err := s.db.use(s.selected); err != nil {
		return nil, err
	}
	switch {
	case needsGuard(c):
		return s.translateScript(slices.Concat(command{"EVAL", relay, "0"}, c))
	case isScript(c):
		return s.translateScript(c)
	case strings.HasSuffix(c.name(), "SCAN"):
		// A cursor depends on the server's random seed, so all is returned at once.
		return slices.Concat(c, command{"COUNT", "1000000000"}), nil
	case info.onData, !known, c.name() == "PING", c.name() == "ECHO", c.name() == "UNWATCH":
		return c, nil // The server has its own error for a command that it does not know.
	}
	return nil, refusal(fmt.Sprintf("%s, which fencesim does not support: it checks commands on keys, transactions and scripts",
		c[:min(len(c), 2)]))
}

func isScript(c command) bool { return strings.HasPrefix(c.name(), "EVAL") && len(c) > 1 }

// translateScript puts the guard before the script of an EVAL or an EVALSHA.
func (s *session) translateScript(c command) (command, error) {
	if !strings.HasPrefix(c.name(), "EVALSHA") {
		loaded, err := s.db.load(c[1])
		if err != nil || loaded.err() != nil {
			return c[:min(len(c), 3)], err // The server rejects it again, and this time tells the client.
		}
	}
	found, known := s.db.scriptOf(c)
	if !known {
		return command{"EVALSHA", "unknown", "0"}, nil
	}
	name := "EVALSHA"
	if strings.HasSuffix(c.name(), "_RO") {
		name += "_RO"
	}
	return s.db.withClock(slices.Concat(command{name, found.guardedSHA}, c[2:])), nil
}

// refusalIn returns the guard's refusal, if a reply is one.
func refusalIn(r reply) error {
	if r.err() == nil {
		return nil
	}
	_, what, refused := strings.Cut(r.text(), refusalMark)
	if !refused {
		return nil
	}
	what, _, _ = strings.Cut(what, " script: ")
	return refusal(what)
}

func (d *database) gapOf(c command) string {
	if slices.Contains(drawsAtRandom, c.name()) {
		return fmt.Sprintf("the gate uses %s, and only the choices that Redis happened to make were tried", c.name())
	}
	return d.idleGap(c)
}
