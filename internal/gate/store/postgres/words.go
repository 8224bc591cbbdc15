package postgres

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// The most of a statement and of its result that a trace shows.
const (
	shownRows    = 3
	shownColumns = 60
	shownText    = 400
)

var (
	placeholder = regexp.MustCompile(`\$\d+`)
	number      = regexp.MustCompile(`^-?\d+$`)
	// columnList matches what a query selects. It serves only to shorten a line of a trace.
	columnList = regexp.MustCompile(`(?i)\b(SELECT|RETURNING) ((?:[\w."` + "`" + `]+(?: AS [\w"]+)?, ?)+[\w."]+(?: AS [\w"]+)?)( FROM |;?$)`)
)

// String implements store.Statement.
func (st *statement) String() string {
	if st.portal == nil {
		return cmp.Or(st.prepares, "Sync")
	}
	bind := st.portal.bind
	if bind == nil || len(bind.Parameters) == 0 {
		return st.portal.sql
	}
	return placeholder.ReplaceAllStringFunc(st.portal.sql, func(name string) string {
		n, _ := strconv.Atoi(name[1:])
		if n < 1 || n > len(bind.Parameters) {
			return name
		}
		value := bind.Parameters[n-1]
		text := st.text(typeOf(st.portal.types, n-1), formatOf(bind.ParameterFormatCodes, n-1), value)
		if value == nil || number.MatchString(text) {
			return text
		}
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	})
}

// did words a step of the statement with what came of it.
func (st *statement) did(outcome string) string {
	words := "COMMIT"
	if st.commit == nil {
		words = columnList.ReplaceAllStringFunc(strings.Join(strings.Fields(st.String()), " "), func(match string) string {
			if parts := columnList.FindStringSubmatch(match); len(parts[2]) > shownColumns {
				return parts[1] + " …" + parts[3]
			}
			return match
		})
	}
	if outcome == "" || strings.EqualFold(outcome, strings.TrimSuffix(words, ";")) {
		return shorten(words)
	}
	return shorten(words) + " ⇒ " + shorten(outcome)
}

func shorten(text string) string {
	if len(text) <= shownText {
		return text
	}
	return strings.ToValidUTF8(text[:shownText], "") + "…"
}

// outcome words the result of the statement's last exchange.
func (st *statement) outcome() string {
	e := cmp.Or(st.commit, st.query)
	switch {
	case e.failure != nil:
		return fmt.Sprintf("ERROR: %s (SQLSTATE %s)", e.failure.Message, e.failure.Code)
	case len(e.rows) > shownRows:
		return fmt.Sprintf("%s and %d more", strings.Join(st.rows(false)[:shownRows], " "), len(e.rows)-shownRows)
	case len(e.rows) > 0:
		return strings.Join(st.rows(false), " ")
	case len(e.tags) == 0:
		return ""
	}
	tag := e.tags[len(e.tags)-1]
	switch count := tag[strings.LastIndexByte(tag, ' ')+1:]; {
	case command(tag) == tag:
		return tag
	case command(tag) == "SELECT":
		return "no rows"
	case count == "1":
		return "1 row"
	default:
		return count + " rows"
	}
}

// saw is all that the gate can learn from the result, a row to a line.
func (st *statement) saw() string {
	e := st.query
	lines := append(st.rows(true), strings.Join(e.tags, ","))
	if e.failure != nil {
		lines = append(lines, e.failure.Code+" "+e.failure.ConstraintName+" "+strconv.Quote(e.failure.Message))
	}
	// The rows of a COPY, and notices, are rare enough to be taken as they are.
	for rest := e.reply; len(rest) > 0; {
		m, _ := cutMessage(rest)
		rest = rest[len(m):]
		if m.kind() == 'd' {
			lines = append(lines, strconv.Quote(string(m.body())))
		}
	}
	return strings.Join(lines, "\n")
}

// rows words each row of the result. Exact quotes the values, and leaves out the ignored columns.
func (st *statement) rows(exact bool) (lines []string) {
	fields, formats := st.columns()
	for _, m := range st.query.rows {
		var row pgproto3.DataRow
		_ = row.Decode(m.body()) // The server sends no malformed row.
		var values []string
		for i, value := range row.Values {
			var field pgproto3.FieldDescription
			if i < len(fields) {
				field = fields[i]
			}
			text := st.text(field.DataTypeOID, formatOf(formats, i), value)
			switch {
			case exact && st.ignores(string(field.Name)):
			case exact && value != nil:
				values = append(values, strconv.Quote(text))
			case exact, len(row.Values) == 1:
				values = append(values, text)
			default:
				values = append(values, string(field.Name)+"="+text)
			}
		}
		if len(row.Values) == 0 {
			lines = append(lines, "found")
		} else {
			lines = append(lines, "["+strings.Join(values, " ")+"]")
		}
	}
	return lines
}

// columns describes the rows of the result.
func (st *statement) columns() (fields []pgproto3.FieldDescription, formats []int16) {
	fields = st.query.fields
	if st.portal == nil || st.portal.bind == nil {
		return fields, nil
	}
	if fields == nil {
		fields = st.portal.fields
	}
	return fields, st.portal.bind.ResultFormatCodes
}

func (d *database) ignores(column string) bool {
	return slices.ContainsFunc(d.server.Ignore, func(name string) bool { return strings.HasSuffix(name, "."+column) })
}

// typeOf is 0 for a parameter whose type is not known.
func typeOf(types []uint32, i int) uint32 {
	if i >= len(types) {
		return 0
	}
	return types[i]
}

// formatOf applies the protocol's rule: no code means text, and a single one stands for all.
func formatOf(codes []int16, i int) int16 {
	if len(codes) == 0 {
		return pgtype.TextFormatCode
	}
	return codes[min(i, len(codes)-1)]
}

// text is a value as the server would write it, so that ids and times can be found in it.
func (d *database) text(kind uint32, format int16, value []byte) string {
	if value == nil {
		return "NULL"
	}
	if format == pgtype.TextFormatCode || kind == pgtype.JSONOID {
		return string(value)
	}
	if kind == pgtype.JSONBOID && len(value) > 0 {
		return string(value[1:]) // It is the text, after a version number.
	}
	if known, ok := d.types.TypeForOID(kind); ok {
		if decoded, err := known.Codec.DecodeValue(d.types, kind, format, value); err == nil {
			if text, err := d.types.Encode(kind, pgtype.TextFormatCode, decoded, nil); err == nil {
				return string(text)
			}
		}
	}
	// The binary form of an enum is its text.
	if text := string(value); strconv.CanBackquote(text) {
		return text
	}
	return `\x` + hex.EncodeToString(value)
}
