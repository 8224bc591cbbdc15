package redis

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// patience is how long the server may take over one command before it counts as lost.
const patience = time.Minute

// clientName marks our connections in the server's list of clients.
const clientName = "fencesim"

// An address says how to reach one database of a server.
type address struct {
	network, where string
	tls            bool
	// auth has the arguments of AUTH, if it is needed.
	auth     []string
	database int
}

// parseAddress reads redis://USER:PASSWORD@HOST:PORT/DATABASE, the same with rediss for TLS, or
// unix:///PATH?db=DATABASE. Its errors never quote the URL, which may hold a password.
func parseAddress(text string) (a address, err error) {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil {
		return a, errors.New("the Redis URL is malformed; write redis://HOST:PORT/DATABASE, with any odd character of a password percent-encoded")
	}
	database := u.Query().Get("db")
	switch u.Scheme {
	case "redis", "rediss", "valkey", "valkeys":
		a.network = "tcp"
		a.where = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "6379"))
		a.tls = strings.HasSuffix(u.Scheme, "ss") || u.Scheme == "valkeys"
		database = cmp.Or(strings.Trim(u.Path, "/"), database)
	case "unix":
		a.network = "unix"
		a.where = u.Path
	default:
		return a, errors.New("a Redis URL starts with redis://, rediss:// or unix://")
	}
	a.database, err = strconv.Atoi(cmp.Or(database, "0"))
	if err != nil || a.database < 0 {
		return a, errors.New("the database in a Redis URL is a number, as in redis://localhost:6379/9")
	}
	if password, given := u.User.Password(); given {
		a.auth = []string{password}
		if user := u.User.Username(); user != "" {
			a.auth = []string{user, password}
		}
	}
	return a, nil
}

// A link is one of our connections to the real server.
type link struct {
	conn net.Conn
	in   *bufio.Reader
	out  *bufio.Writer
	// id is the server's number for it.
	id       string
	protocol int
}

// dial connects to the database, in version 2 or 3 of the protocol.
func (a address) dial(ctx context.Context, protocol int) (*link, error) {
	dialer := &net.Dialer{Timeout: 10 * time.Second}
	dial := dialer.DialContext
	if a.tls {
		dial = (&tls.Dialer{NetDialer: dialer}).DialContext
	}
	conn, err := dial(ctx, a.network, a.where)
	if err != nil {
		return nil, err
	}
	l := &link{conn: conn, in: bufio.NewReader(conn), out: bufio.NewWriter(conn), protocol: protocol}
	var greeting []command
	if a.auth != nil {
		greeting = append(greeting, append(command{"AUTH"}, a.auth...))
	}
	greeting = append(greeting,
		command{"HELLO", strconv.Itoa(protocol), "SETNAME", clientName},
		command{"SELECT", strconv.Itoa(a.database)},
		command{"CLIENT", "ID"})
	id, err := l.must(greeting...)
	if err != nil {
		conn.Close()
		return nil, err
	}
	l.id = id.text()
	return l, nil
}

// do sends commands together, and returns their replies. Its error is that of the connection.
func (l *link) do(commands ...command) ([]reply, error) {
	err := l.conn.SetDeadline(time.Now().Add(patience))
	for _, c := range commands {
		err = cmp.Or(err, c.write(l.out))
	}
	err = cmp.Or(err, l.out.Flush())
	replies := make([]reply, len(commands))
	for i := 0; i < len(replies) && err == nil; i++ {
		replies[i], err = readReply(l.in)
	}
	if err != nil {
		return nil, fmt.Errorf("lost the Redis server: %w", err)
	}
	return replies, nil
}

// must is do for commands of our own, which must not fail. It returns the last reply.
func (l *link) must(commands ...command) (reply, error) {
	replies, err := l.do(commands...)
	if err != nil {
		return nil, err
	}
	for i, r := range replies {
		if err := r.err(); err != nil {
			return nil, fmt.Errorf("the Redis server refused %s: %w", commands[i].name(), err)
		}
	}
	return replies[len(replies)-1], nil
}
