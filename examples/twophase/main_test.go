package main

import (
	"testing"

	"github.com/fencesim/fencesim/harness/protocoltest"
)

func TestCommitIsConsistent(t *testing.T) { protocoltest.Check(t, protocol, "n=5") }

func TestHasteIsNot(t *testing.T) { protocoltest.Breaks(t, protocol, "consistent", "hasty=true") }
