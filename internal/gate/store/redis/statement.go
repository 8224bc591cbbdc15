package redis

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// A statement is one command that a session has been sent.
type statement struct {
	session *session
	command command
	// last says that nothing came behind it, so the client may be waiting for its reply.
	last bool
	// answer is the reply of a command that turned out to be no step.
	answer reply
}

// Parse implements store.Session.
func (s *session) Parse(input []byte) (store.Statement, int, error) {
	source := bytes.NewReader(input)
	reader := bufio.NewReaderSize(source, 64)
	c, err := readCommand(reader)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, 0, nil
	}
	if err != nil {
		return nil, 0, err
	}
	size := len(input) - source.Len() - reader.Buffered()
	return &statement{session: s, command: c, last: size == len(input)}, size, nil
}

// Private implements store.Statement. A private command runs at once, so it is answered here.
func (st *statement) Private(context.Context) (private bool, err error) {
	s := st.session
	if s.queued == nil {
		s.stepwise = st.command.name() == "MULTI" && st.last
	}
	if st.answer == nil && !s.stepwise {
		st.answer, err = s.aside(st.command)
	}
	return st.answer != nil, err
}

// Run implements store.Statement.
func (st *statement) Run(context.Context) (store.Result, error) {
	if st.answer != nil {
		return store.Result{Reply: st.answer, Hangup: st.command.name() == "QUIT"}, nil
	}
	s := st.session
	text := st.String()
	if st.command.name() == "EXEC" && !s.stepwise {
		text = s.describeQueue() + "; EXEC"
	}
	clock := slices.ContainsFunc(append(slices.Clip(s.queued), st.command), s.db.readsClock)
	writes := s.db.writes
	o, err := st.step()
	if err != nil {
		return store.Result{}, err
	}
	if o.blocked {
		return store.Result{Blocked: true, Did: text + " waits"}, nil
	}
	saw := o.reply.String()
	return store.Result{Reply: o.reply, Saw: saw, Did: text + " ⇒ " + saw, Wrote: s.db.writes != writes, Clock: clock, Gap: o.gap}, nil
}

func (st *statement) step() (outcome, error) {
	if st.session.stepwise {
		if answer, err := st.session.aside(st.command); answer != nil || err != nil {
			return outcome{reply: answer}, err
		}
	}
	return st.session.step(st.command)
}

// Waits implements store.Statement. Trying a blocked command again is as cheap as asking about it.
func (st *statement) Waits() bool { return false }

// Refuse implements store.Statement. The session forgets its transaction and its watch, as in a crash,
// so that its connection can stay open.
func (st *statement) Refuse(ctx context.Context) ([]byte, error) {
	return failure("ERR fencesim has ended this call"), st.session.Close(ctx)
}

func (st *statement) String() string { return st.session.db.describe(st.command) }
