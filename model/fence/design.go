package fence

import (
	"reflect"
	"strings"

	"github.com/fencesim/fencesim/internal/input"
)

// Design is the choices that a reviewer makes. Seal, Advice and Writers are wiring, which holds
// around any gate. The others describe the built-in gate.
type Design struct {
	Fence      FencePlace  `json:"fence" oneof:"at-append at-gate in-memory none" doc:"When the gate turns labels away. at-append: if the record is not open, on arrival and again at the append. at-gate: on arrival only. in-memory: from the seal until a restart or a reset. none: never, and an accepted label reopens a sealed record."`
	StaleYes   StaleYes    `json:"stale-yes" oneof:"drop compensate open-next" doc:"What an authorizing label does when it is turned away. drop: nothing. compensate: it adds a compensation to a sealed record. open-next: it opens the next generation, if that is absent and within bounds."`
	Accept     AcceptRule  `json:"accept" oneof:"once every" doc:"once: a second yes is a duplicate. every: each yes adds an auth."`
	RepeatOpen RepeatOpen  `json:"repeat-open" oneof:"ignore reset" doc:"What an open does to a record that exists. ignore: nothing. reset: it makes it open, with both counts 0."`
	EarlySeal  EarlySeal   `json:"early-seal" oneof:"tombstone ignore" doc:"What a seal does if it finds no record. tombstone: it writes a sealed one. ignore: nothing."`
	Token      TokenUse    `json:"token" oneof:"checked not-on-labels not-on-seals" doc:"checked: a message acts on the generation that it names. not-on-labels: a label acts on its attempt's latest later generation that has a record, if any. not-on-seals: a seal does."`
	Stamp      StampUse    `json:"stamp" oneof:"checked ignored" doc:"checked: a yes must carry the hash of the error being judged. ignored: a misstamped one authorizes too."`
	Unknown    UnknownRule `json:"unknown" oneof:"reject accept" doc:"reject: the answer unknown does not authorize. accept: it does."`
	Writes     Writes      `json:"writes" oneof:"synced buffered" doc:"synced: a write is on disk at once. buffered: a restart takes the records back to the last flush."`
	Seal       SealTime    `json:"seal" oneof:"own-clock after-open after-label" doc:"When the planner seals. own-clock: on a timer, at any time. after-open: on a timer, once the open is answered. after-label: when a label has been decided."`
	Advice     Advice      `json:"advice" oneof:"none late-yes" doc:"late-yes: the log tells the planner when it rejects a yes for a sealed generation."`
	Writers    Writers     `json:"writers" oneof:"split shared" doc:"split: the log ignores a seal from the lane. shared: it is a seal call, of which the planner hears nothing."`

	Compensation Compensation `json:"compensation" oneof:"with-seal before-seal after-seal outbox outbox-keyed" doc:"How a seal's side effect, such as a refund, is carried out."`
	TombstoneTTL TTL          `json:"tombstone-ttl" doc:"How long after it was last sealed a record is forgotten, such as 30s, or never."`
}

// Each choice has a type of its own, so a value cannot be compared with the wrong key.
// The tags of Design say what they mean.
type (
	// FencePlace is the type of Design.Fence.
	FencePlace string
	// StaleYes is the type of Design.StaleYes.
	StaleYes string
	// AcceptRule is the type of Design.Accept.
	AcceptRule string
	// RepeatOpen is the type of Design.RepeatOpen.
	RepeatOpen string
	// EarlySeal is the type of Design.EarlySeal.
	EarlySeal string
	// TokenUse is the type of Design.Token.
	TokenUse string
	// StampUse is the type of Design.Stamp.
	StampUse string
	// UnknownRule is the type of Design.Unknown.
	UnknownRule string
	// Writes is the type of Design.Writes.
	Writes string
	// SealTime is the type of Design.Seal.
	SealTime string
	// Advice is the type of Design.Advice.
	Advice string
	// Writers is the type of Design.Writers.
	Writers string
	// Compensation is the type of Design.Compensation.
	Compensation string
)

// The values of the choices. The first of each is the sound default.
const (
	FenceAtAppend FencePlace = "at-append"
	FenceAtGate   FencePlace = "at-gate"
	FenceInMemory FencePlace = "in-memory"
	NoFence       FencePlace = "none"

	StaleYesDrops       StaleYes = "drop"
	StaleYesCompensates StaleYes = "compensate"
	StaleYesOpensNext   StaleYes = "open-next"

	AcceptOnce  AcceptRule = "once"
	AcceptEvery AcceptRule = "every"

	RepeatOpenIgnored RepeatOpen = "ignore"
	RepeatOpenResets  RepeatOpen = "reset"

	EarlySealTombstones EarlySeal = "tombstone"
	EarlySealIgnored    EarlySeal = "ignore"

	TokenChecked     TokenUse = "checked"
	TokenNotOnLabels TokenUse = "not-on-labels"
	TokenNotOnSeals  TokenUse = "not-on-seals"

	StampChecked StampUse = "checked"
	StampIgnored StampUse = "ignored"

	UnknownRejected UnknownRule = "reject"
	UnknownAccepted UnknownRule = "accept"

	WritesSynced   Writes = "synced"
	WritesBuffered Writes = "buffered"

	SealOnOwnClock SealTime = "own-clock"
	SealAfterOpen  SealTime = "after-open"
	SealAfterLabel SealTime = "after-label"

	NoAdvice      Advice = "none"
	AdviseLateYes Advice = "late-yes"

	WritersSplit  Writers = "split"
	WritersShared Writers = "shared"

	CompensateWithSeal   Compensation = "with-seal"
	CompensateBeforeSeal Compensation = "before-seal"
	CompensateAfterSeal  Compensation = "after-seal"
	Outbox               Compensation = "outbox"
	KeyedOutbox          Compensation = "outbox-keyed"
)

var soundDesign = Design{
	FenceAtAppend, StaleYesDrops, AcceptOnce, RepeatOpenIgnored, EarlySealTombstones, TokenChecked,
	StampChecked, UnknownRejected, WritesSynced, SealOnOwnClock, NoAdvice, WritersSplit,
	CompensateWithSeal, Never,
}

// Wiring returns the design with the choices that describe the built-in gate at their defaults.
func (d Design) Wiring() Design {
	wiring := soundDesign
	wiring.Seal = d.Seal
	wiring.Advice = d.Advice
	wiring.Writers = d.Writers
	return wiring
}

// A Choice is one key of a design.
type Choice struct {
	Key, Value string
	// Values are all that it can be. The first is the default.
	Values []string
}

// Choices lists the design's keys that have a few values, in their documented order. The TTL is not among them.
func (d Design) Choices() (choices []Choice) {
	for i, field := range input.Fields(reflect.TypeOf(d)) {
		if values := strings.Fields(field.Tag.Get("oneof")); len(values) > 0 {
			choices = append(choices, Choice{field.Key, reflect.ValueOf(d).Field(i).String(), values})
		}
	}
	return choices
}

// With returns the design with one choice changed.
func (d Design) With(key, value string) Design {
	for i, field := range input.Fields(reflect.TypeOf(d)) {
		if field.Key == key {
			reflect.ValueOf(&d).Elem().Field(i).SetString(value)
		}
	}
	return d
}
