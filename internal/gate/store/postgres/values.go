package postgres

import (
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// ChangeValues implements store.Valued.
func (st *statement) ChangeValues(change func(string) string) {
	var parsed *pgproto3.Parse
	for i, p := range st.parts {
		switch m := p.decoded.(type) {
		case *pgproto3.Query:
			m.String = change(m.String)
		case *pgproto3.Parse:
			m.Query = change(m.Query)
			parsed = m
		case *pgproto3.Bind:
			var types []uint32
			if parsed != nil && parsed.Name == m.PreparedStatement {
				types = parsed.ParameterOIDs
			} else if prepared := st.statements[m.PreparedStatement]; prepared != nil {
				types = prepared.types
			}
			for k, value := range m.Parameters {
				m.Parameters[k] = st.changed(typeOf(types, k), formatOf(m.ParameterFormatCodes, k), value, change)
			}
		default:
			continue
		}
		st.parts[i].raw = encode(nil, p.decoded)
	}
}

// ChangeReply implements store.Valued.
func (st *statement) ChangeReply(reply []byte, change func(string) string) (changed []byte) {
	if st.query == nil || len(st.query.rows) == 0 {
		return reply
	}
	fields, formats := st.columns()
	for len(reply) > 0 {
		m, _ := cutMessage(reply) // It is made of whole messages.
		reply = reply[len(m):]
		var row pgproto3.DataRow
		if m.kind() != 'D' || row.Decode(m.body()) != nil || len(row.Values) != len(fields) {
			changed = append(changed, m...)
			continue
		}
		for i, value := range row.Values {
			row.Values[i] = st.changed(fields[i].DataTypeOID, formatOf(formats, i), value, change)
		}
		changed = encode(changed, &row)
	}
	return changed
}

// changed returns a value with its text changed, or as it is if its binary form cannot be written.
func (d *database) changed(kind uint32, format int16, value []byte, change func(string) string) []byte {
	before := d.text(kind, format, value)
	after := change(before)
	known, isKnown := d.types.TypeForOID(kind)
	switch {
	case after == before:
		return value
	case before == string(value):
		return []byte(after)
	case kind == pgtype.JSONBOID:
		return append([]byte{value[0]}, after...)
	case !isKnown:
		return value
	}
	decoded, err := known.Codec.DecodeValue(d.types, kind, pgtype.TextFormatCode, []byte(after))
	if err != nil {
		return value
	}
	encoded, err := d.types.Encode(kind, format, decoded, nil)
	if err != nil {
		return value
	}
	return encoded
}
