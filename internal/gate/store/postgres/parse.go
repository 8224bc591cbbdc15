package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/fencesim/fencesim/internal/gate/store"
)

// The limits on what a gate sends, in bytes. That on a start-up message is the server's own.
const (
	maxStatement = 64 << 20
	maxStartUp   = 10_000
)

var errTooLarge = fmt.Errorf("a statement or its result has over %d MiB, which is the limit", maxStatement>>20)

// The codes with which a connection can begin.
const (
	protocol3     = 3
	cancelRequest = 80877102
	sslRequest    = 80877103
	gssRequest    = 80877104
)

// Parse implements store.Session. A statement is one simple query, or the messages of the extended
// protocol up to an Execute and the Sync or Flush right after it. A pipeline is thus many statements.
func (s *session) Parse(input []byte) (store.Statement, int, error) {
	if !s.greeted {
		return s.parseGreeting(input)
	}
	size, err := statementSize(input)
	if err != nil || size == 0 {
		return nil, 0, err
	}
	st := &statement{session: s}
	for rest := bytes.Clone(input[:size]); len(rest) > 0; {
		m, _ := cutMessage(rest) // statementSize has seen that it is whole.
		rest = rest[len(m):]
		decoded := newMessage(m.kind())
		if err := decoded.Decode(m.body()); err != nil {
			return nil, 0, fmt.Errorf("a message of type %q is malformed", m.kind())
		}
		st.parts = append(st.parts, part{m, decoded})
	}
	return st, size, nil
}

// statementSize is 0 while the first statement is incomplete.
func statementSize(input []byte) (size int, err error) {
	executes := false
	for size <= maxStatement {
		if size < len(input) && newMessage(input[size]) == nil {
			return 0, fmt.Errorf("it has a message of type %q, which is not supported", input[size])
		}
		m, err := cutMessage(input[size:])
		if err != nil || m == nil {
			return 0, err
		}
		switch m.kind() {
		case 'S', 'H':
			return size + len(m), nil
		case 'Q', 'X', 'd', 'c', 'f':
			if size > 0 {
				return size, nil
			}
			return len(m), nil
		}
		if executes {
			return size, nil
		}
		executes = m.kind() == 'E'
		size += len(m)
	}
	return 0, errTooLarge
}

// newMessage returns nil for a type that we do not take.
func newMessage(kind byte) pgproto3.Message {
	switch kind {
	case 'Q':
		return &pgproto3.Query{}
	case 'P':
		return &pgproto3.Parse{}
	case 'B':
		return &pgproto3.Bind{}
	case 'D':
		return &pgproto3.Describe{}
	case 'E':
		return &pgproto3.Execute{}
	case 'C':
		return &pgproto3.Close{}
	case 'S':
		return &pgproto3.Sync{}
	case 'H':
		return &pgproto3.Flush{}
	case 'X':
		return &pgproto3.Terminate{}
	case 'd':
		return &pgproto3.CopyData{}
	case 'c':
		return &pgproto3.CopyDone{}
	case 'f':
		return &pgproto3.CopyFail{}
	}
	return nil
}

// parseGreeting reads the first message of a connection, which has no letter.
func (s *session) parseGreeting(input []byte) (store.Statement, int, error) {
	const header = 8
	if len(input) < header {
		return nil, 0, nil
	}
	size := int64(binary.BigEndian.Uint32(input))
	code := binary.BigEndian.Uint32(input[4:])
	switch {
	case size < header || size > maxStartUp:
		return nil, 0, errors.New("it does not begin as PostgreSQL's protocol does (the proxy speaks no TLS, so leave SSL optional or off)")
	case size > int64(len(input)):
		return nil, 0, nil
	case code == sslRequest || code == gssRequest:
		return &greeting{session: s}, int(size), nil
	case code == cancelRequest:
		return &greeting{session: s, cancels: true}, int(size), nil
	case code>>16 != protocol3:
		return nil, 0, fmt.Errorf("it asks for version %d of the protocol, and only 3 is supported", code>>16)
	}
	// Every minor version has the same start-up message, but the library takes only those it knows.
	body := binary.BigEndian.AppendUint32(nil, pgproto3.ProtocolVersion30)
	var startUp pgproto3.StartupMessage
	if err := startUp.Decode(append(body, input[header:size]...)); err != nil {
		return nil, 0, errors.New("its start-up message is malformed")
	}
	s.greeted = true
	return &greeting{session: s, settings: startUp.Parameters, newer: code != pgproto3.ProtocolVersion30}, int(size), nil
}
