package postgres

import (
	"regexp"
	"slices"
	"strings"
)

// The ways in which SQL reads the clock. A keyword needs no parentheses.
var (
	clockFunctions = []string{"now", "transaction_timestamp", "statement_timestamp", "clock_timestamp", "timeofday"}
	clockKeywords  = []string{"current_timestamp", "localtimestamp", "current_time", "localtime", "current_date"}
	clockLiterals  = []string{"'now'", "'today'", "'tomorrow'", "'yesterday'"}
	// mayReadClock spares most statements the closer look.
	mayReadClock = regexp.MustCompile(`(?i)now|timestamp|timeofday|current_(time|date)|localtime|\bage\b|today|tomorrow|yesterday`)
	// beforeName has the words after which a name with parentheses is no call.
	beforeName = []string{"function", "procedure", "table", "view", "into", "references", "exists", "as", "with", "copy", "key"}
)

// redirect returns SQL in which each reading of the clock goes to a function of clock.sql. Literal is
// one such as 'now'::timestamp, which cannot be redirected, since the server reads it while it parses.
func redirect(sql string) (redirected, literal string) {
	var r redirection
	redirected = r.rewrite(sql)
	return redirected, r.literal
}

// redirectBody is redirect for the body of a function.
func redirectBody(sql string) string { return (&redirection{inBody: true}).rewrite(sql) }

type redirection struct {
	// inBody says that any string may be SQL, which EXECUTE is given.
	inBody  bool
	literal string
}

func (r *redirection) rewrite(sql string) string {
	if !mayReadClock.MatchString(sql) {
		return sql
	}
	all := tokensOf(sql)
	var out strings.Builder
	done := 0
	for i, t := range all {
		start := t.start
		if all.word(i-1) == "." && all.word(i-2) == "pg_catalog" {
			start = all[i-2].start
		} else if all.word(i-1) == "." {
			continue
		}
		if with := r.replacement(all, i); with != "" {
			out.WriteString(sql[done:start])
			out.WriteString(with)
			done = t.start + len(t.text)
		}
	}
	return out.String() + sql[done:]
}

// replacement returns what is to stand for a token, or "" to leave it.
func (r *redirection) replacement(all tokens, i int) string {
	word, before, after := all.word(i), all.word(i-1), all.word(i+1)
	name := strings.Trim(word, `"`)
	isCall := after == "(" && !slices.Contains(beforeName, before)
	switch {
	case slices.Contains(clockKeywords, word) && after == "(":
		return ` fencesim_time."` + word + `"`
	case slices.Contains(clockKeywords, word) && before != "as":
		return ` fencesim_time."` + word + `"()`
	case isCall && slices.Contains(clockFunctions, name) && all.word(i+2) == ")", isCall && name == "age" && all.hasOneArgument(i+1):
		return " fencesim_time." + name
	case slices.Contains(clockLiterals, word):
		if isType(before) || after == "::" && isType(all.word(i+2)) || isComparison(before) || isComparison(after) {
			r.literal = all[i].text
		}
	case all[i].isString && (r.inBody || before == "as" || before == "do" || all.word(i-3) == "do"):
		return r.rewriteString(all[i].text)
	}
	return ""
}

func isType(word string) bool {
	return strings.HasPrefix(word, "time") || word == "date" || word == "zone" || word == "text"
}

func isComparison(word string) bool { return slices.Contains([]string{"<", ">", "<=", ">="}, word) }

// rewriteString redirects the SQL inside a string.
func (r *redirection) rewriteString(quoted string) string {
	defer func(was bool) { r.inBody = was }(r.inBody)
	r.inBody = true
	if tag := dollarTag.FindString(quoted); tag != "" {
		body, closed := strings.CutSuffix(quoted[len(tag):], tag)
		if !closed {
			return ""
		}
		return tag + r.rewrite(body) + tag
	}
	prefix, body, _ := strings.Cut(quoted, "'")
	body, closed := strings.CutSuffix(body, "'")
	if !closed {
		return ""
	}
	body = strings.ReplaceAll(body, "''", "'")
	if rewritten := r.rewrite(body); rewritten != body {
		return prefix + "'" + strings.ReplaceAll(rewritten, "'", "''") + "'"
	}
	return ""
}
