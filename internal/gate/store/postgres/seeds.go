package postgres

import (
	"context"
	"fmt"
	"strings"
)

// A set-up may fill tables that the gate only reads, such as a list of countries. To read those after every
// step would cost far more than the step. So a trigger raises a flag at the first write to such a table, and
// only from then on is it read. The flag is a sequence, which no rollback takes back.

// manyRows is the size from which a seeded table gets a flag.
const manyRows = 100

const flagSchema = `
CREATE SCHEMA fencesim_seeds;
CREATE FUNCTION fencesim_seeds.raise_flag() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
  AS 'BEGIN PERFORM nextval(TG_ARGV[0]); RETURN NULL; END';`

// flagTriggers is given a table, its flag, and our own process, whose restores do not count. Only a
// trigger for each row also fires on a partition that is written through its parent.
const flagTriggers = `
CREATE SEQUENCE %[2]s;
CREATE TRIGGER fencesim_written AFTER INSERT OR UPDATE OR DELETE ON %[1]s
  FOR EACH ROW WHEN (pg_backend_pid() <> %[3]d) EXECUTE FUNCTION fencesim_seeds.raise_flag('%[2]s');
CREATE TRIGGER fencesim_truncated AFTER TRUNCATE ON %[1]s
  FOR EACH STATEMENT WHEN (pg_backend_pid() <> %[3]d) EXECUTE FUNCTION fencesim_seeds.raise_flag('%[2]s');
ALTER TABLE %[1]s ENABLE ALWAYS TRIGGER fencesim_written, ENABLE ALWAYS TRIGGER fencesim_truncated;`

// flagLargeTables is called once the seeds have been read.
func (d *database) flagLargeTables(ctx context.Context) error {
	s := d.schema
	var script strings.Builder
	for i := range s.tables {
		if t := &s.tables[i]; len(s.seeds.contents[i]) >= manyRows {
			t.flag = fmt.Sprint("fencesim_seeds.written_", i)
			fmt.Fprintf(&script, flagTriggers, t.name, t.flag, d.monitor.PID())
		}
	}
	if script.Len() == 0 {
		return nil
	}
	s.writeQuery()
	return d.monitor.Exec(ctx, flagSchema+script.String()).Close()
}
