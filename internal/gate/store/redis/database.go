package redis

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fencesim/fencesim/internal/gate/store"
	"github.com/fencesim/fencesim/internal/gate/store/rename"
)

// A database is one database of a real server, which was empty when we took it.
type database struct {
	address
	// links has a connection for each version of the protocol, which all sessions share.
	links map[int]*link
	// spare has idle connections for sessions that watch keys, by version of the protocol.
	spare map[int][]*link

	commands map[string]commandInfo
	scripts  scripts
	dumpSHA  string
	// inUse is the number by which the gate knows the database, once it has used it.
	inUse *int
	// names hides ids, so that sorting by them does not make an order random.
	names *rename.Names

	// current is what the database holds, or nil if something may have been written since it was read.
	current *contents
	// writes counts the commands that may have changed something.
	writes int
	// now is the time that the gate sees. Keys expire by passed alone, which is the sum of its jumps: see guard.lua.
	now    time.Time
	passed time.Duration

	// mu guards what disconnect needs, as it may be called while a command hangs.
	mu           sync.Mutex
	all          []*link
	disconnected bool
}

// openDatabase connects to a database, which must be empty and in use by no other check.
func openDatabase(ctx context.Context, a address) (*database, error) {
	d := &database{address: a, links: map[int]*link{}, spare: map[int][]*link{}, scripts: scripts{}, names: rename.New(store.StartTime())}
	if err := d.prepare(ctx); err != nil {
		d.disconnect()
		return nil, fmt.Errorf("cannot use database %d of the Redis at %s: %w", a.database, a.where, err)
	}
	return d, nil
}

func (d *database) prepare(ctx context.Context) (err error) {
	for _, protocol := range []int{2, 3} {
		d.links[protocol], err = d.connect(ctx, protocol)
		if err != nil {
			return err
		}
	}
	if err := d.checkEmpty(); err != nil {
		return err
	}
	table, err := d.own(command{"COMMAND"})
	if err != nil {
		return err
	}
	d.commands = readCommandTable(table)
	sha, err := d.own(command{"SCRIPT", "LOAD", dumpScript})
	if err != nil {
		return err
	}
	d.dumpSHA = sha.text()
	return nil
}

// own runs commands of our own, and returns the last reply.
func (d *database) own(commands ...command) (reply, error) { return d.links[2].must(commands...) }

func (d *database) connect(ctx context.Context, protocol int) (*link, error) {
	l, err := d.dial(ctx, protocol)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.disconnected {
		l.conn.Close()
	}
	d.all = append(d.all, l)
	return l, nil
}

// checkEmpty makes sure that the database is empty. That of another check is often empty for a moment, so
// it also looks for that check's connections. Ours are open by then, so two checks cannot both miss.
func (d *database) checkEmpty() error {
	size, err := d.own(command{"DBSIZE"})
	if err != nil {
		return err
	}
	if size.text() != "0" {
		return fmt.Errorf("it is not empty (DBSIZE is %s), and a check wipes its database thousands of times; name an empty one", size.text())
	}
	clients, err := d.clients()
	if err != nil {
		return err
	}
	for id, client := range clients {
		ours := slices.ContainsFunc(d.all, func(l *link) bool { return l.id == id })
		if !ours && client["name"] == clientName && client["db"] == strconv.Itoa(d.database) {
			return errors.New("another check is using it; name another one")
		}
	}
	return nil
}

// clients returns what the server says of each connection, by its id.
func (d *database) clients() (map[string]map[string]string, error) {
	list, err := d.own(command{"CLIENT", "LIST"})
	if err != nil {
		return nil, err
	}
	clients := map[string]map[string]string{}
	for line := range strings.Lines(list.text()) {
		fields := map[string]string{}
		for field := range strings.FieldsSeq(line) {
			name, value, _ := strings.Cut(field, "=")
			fields[name] = value
		}
		clients[fields["id"]] = fields
	}
	return clients, nil
}

// borrow returns a connection that no other client uses until it is given back.
func (d *database) borrow(protocol int) (*link, error) {
	spare := d.spare[protocol]
	if len(spare) == 0 {
		return d.connect(context.Background(), protocol)
	}
	d.spare[protocol] = spare[:len(spare)-1]
	return spare[len(spare)-1], nil
}

func (d *database) giveBack(l *link) { d.spare[l.protocol] = append(d.spare[l.protocol], l) }

// Env implements store.Database. The host and port are for code that takes no URL.
func (d *database) Env(address string) []string {
	host, port, _ := net.SplitHostPort(address)
	return []string{"REDIS_URL=redis://" + address, "REDIS_HOST=" + host, "REDIS_PORT=" + port}
}

// Accept implements store.Database.
func (d *database) Accept() store.Session { return &session{db: d, protocol: 2} }

// disconnect closes all connections, also one that waits for a reply, and allows no new ones.
func (d *database) disconnect() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.disconnected = true
	for _, l := range d.all {
		l.conn.Close()
	}
}

// wipe leaves a disconnected database as empty as it was found.
func (d *database) wipe() {
	l, err := d.dial(context.Background(), 2)
	if err != nil {
		return // The server is gone, and nobody is left to tell.
	}
	defer l.conn.Close()
	_, _ = l.must(command{"FLUSHDB"})
}
