package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The server plans a query by the size and the statistics of its tables, and the plan decides which rows
// the query locks on its way. So both must stay as they are, or the same calls would get other answers
// later in a check. Any table under ten pages is planned for as one of ten.
const (
	// sparePages is how far dead rows may make a table grow. Deleting is far cheaper than truncating.
	sparePages = 5
	// measureEvery is in restores.
	measureEvery = 16
)

// keepStatistics stops the server from analyzing the tables in its own time.
func (d *database) keepStatistics(ctx context.Context, tables []table) {
	var script strings.Builder
	for _, t := range tables {
		fmt.Fprintf(&script, "ALTER TABLE %s SET (autovacuum_enabled = off);", t.name)
	}
	_ = d.monitor.Exec(ctx, script.String()).Close() // Only an owner may, and most plans never change.
}

const askPages = `
SELECT pg_relation_size(oid) / current_setting('block_size')::int FROM pg_class WHERE relkind = 'r' AND oid >= 16384 ORDER BY oid`

// shouldTruncate is asked at each restore.
func (d *database) shouldTruncate(ctx context.Context) (bool, error) {
	s := d.schema
	if s.restores%measureEvery == 0 {
		rows, err := d.ask(ctx, askPages)
		if err != nil {
			return false, err
		}
		for i, row := range rows {
			pages, _ := strconv.Atoi(string(row[0]))
			if i == len(s.pages) {
				s.pages = append(s.pages, pages)
			}
			// A large table is put back whole, and so may double before that pays.
			s.bloated = s.bloated || pages >= 2*s.pages[i]+sparePages
		}
	}
	s.restores++
	// A TRUNCATE would wait for any open transaction, even one that has only read.
	if !s.bloated || slices.ContainsFunc(d.backends, func(b *backend) bool { return b.status != idle }) {
		return false, nil
	}
	s.bloated = false
	return true, nil
}
