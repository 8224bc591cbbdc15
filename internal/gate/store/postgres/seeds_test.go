package postgres

import (
	"slices"

	"github.com/fencesim/fencesim/internal/gate/store"
)

const seeded = `
CREATE TABLE owners (n int PRIMARY KEY); INSERT INTO owners VALUES (1), (2);
CREATE TABLE updated AS SELECT generate_series(1, 100) n;
CREATE TABLE emptied AS TABLE updated;
CREATE TABLE cascaded (n int REFERENCES owners ON DELETE CASCADE); INSERT INTO cascaded SELECT least(n, 2) FROM updated;
CREATE TABLE parted (n int) PARTITION BY RANGE (n); CREATE TABLE part PARTITION OF parted DEFAULT; INSERT INTO parted TABLE updated;
CREATE TABLE kept AS TABLE updated;`

func everyWriteRaisesItsFlag(b *bench) {
	start := b.snapshot()
	s := b.connect()
	b.script(s, "UPDATE updated SET n = 0 WHERE n = 1", "TRUNCATE emptied", "DELETE FROM owners WHERE n = 1", "INSERT INTO parted VALUES (0)")
	changed := b.snapshot()
	if len(changed.Facts) != 2+100+2+1 {
		b.Fatalf("the changes are %q", changed.Facts)
	}

	// The gate has written nothing in this one, whose first restore truncates.
	other, err := b.server.Open(b.Context())
	b.check(err)
	b.Cleanup(other.Close)
	b.db = other
	b.snapshot()
	d := other.(*database)
	d.schema.bloated = true
	for _, to := range []store.Snapshot{changed, start} {
		b.check(d.Restore(b.Context(), to))
		if got := b.snapshot(); !slices.Equal(got.Facts, to.Facts) {
			b.Errorf("got %q back, want %q", got.Facts, to.Facts)
		}
	}
	now, err := d.read(b.Context())
	b.check(err)
	if kept := slices.IndexFunc(d.schema.tables, func(t table) bool { return t.name == "kept" }); now.facts[kept] != nil {
		b.Error("a table that nobody has written is read")
	}
	b.want(b.script(b.connect(), "SELECT count(*) FROM kept"), "100")
}
