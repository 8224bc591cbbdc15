package redis

import (
	"slices"
	"strings"
)

// commandInfo is what the server says of one of its commands.
type commandInfo struct {
	// onData says that it works on keys of the selected database, and on nothing else.
	onData   bool
	readOnly bool
	blocking bool
}

// dataCategories are the server's categories of commands that work on keys.
var dataCategories = []string{
	"@keyspace", "@string", "@hash", "@list", "@set", "@sortedset", "@stream", "@bitmap", "@hyperloglog", "@geo", "@json",
}

// readCommandTable reads the reply to COMMAND. Asking the server keeps up with its new commands, and
// leaves every command that we do not understand refused.
func readCommandTable(table reply) map[string]commandInfo {
	const name, flags, categories = 0, 2, 6
	commands := map[string]commandInfo{}
	for _, entry := range table.items() {
		fields := entry.items()
		if len(fields) <= categories {
			continue
		}
		traits := texts(slices.Concat(fields[flags].items(), fields[categories].items()))
		isData := func(trait string) bool { return slices.Contains(dataCategories, trait) }
		commands[strings.ToUpper(fields[name].text())] = commandInfo{
			onData:   slices.ContainsFunc(traits, isData) && !slices.Contains(traits, "@admin"),
			readOnly: slices.Contains(traits, "readonly"),
			blocking: slices.Contains(traits, "@blocking"),
		}
	}
	// Newer servers give the categories of this one with its subcommands.
	commands["XINFO"] = commandInfo{onData: true, readOnly: true}
	commands["XGROUP"] = commandInfo{onData: true}
	return commands
}

func texts(replies []reply) (all []string) {
	for _, r := range replies {
		all = append(all, r.text())
	}
	return all
}

// drawsAtRandom has the commands in which the server makes a choice that no history can make for it.
var drawsAtRandom = []string{"SPOP", "SRANDMEMBER", "HRANDFIELD", "ZRANDMEMBER", "RANDOMKEY"}

// waitsForEver says whether a blocking command has no timeout. One with a timeout never waits here:
// if it finds nothing, it times out at once. Other histories run it later, when there is something.
func waitsForEver(c command) bool {
	timeout := c[len(c)-1]
	switch c.name() {
	case "BLMPOP", "BZMPOP":
		timeout = c.arg(1)
	case "XREAD", "XREADGROUP":
		timeout = ""
		for i := 1; i < len(c) && c.arg(i) != "STREAMS"; i++ {
			if c.arg(i) == "BLOCK" {
				timeout = c.arg(i + 1)
			}
		}
	}
	return timeout != "" && strings.Trim(timeout, "0.") == ""
}

// unordered has, for each command whose reply comes in no promised order, how many items make one entry.
var unordered = map[string]int{
	"KEYS": 1, "SMEMBERS": 1, "SINTER": 1, "SUNION": 1, "SDIFF": 1, "HKEYS": 1, "HVALS": 1, "HGETALL": 2,
	"SCAN": 1, "SSCAN": 1, "HSCAN": 2, "ZSCAN": 2,
}

// inOrder sorts such a reply. The server's order depends on how a value came about, which no dump shows.
func inOrder(c command, r reply, mask func(string) string) reply {
	size := unordered[c.name()]
	items := r.items()
	switch {
	case size == 0 || len(items) < 2:
		return r
	case strings.HasSuffix(c.name(), "SCAN") && items[1].isAggregate():
		return r.withItems([]reply{items[0], inOrder(c, items[1], mask)})
	}
	entries := slices.Collect(slices.Chunk(items, size))
	slices.SortStableFunc(entries, func(a, b []reply) int {
		return strings.Compare(mask(showAll(a, " ")), mask(showAll(b, " ")))
	})
	return r.withItems(slices.Concat(entries...))
}
