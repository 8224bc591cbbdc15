package harness

// Fence is the protocol that the tests of this package run. Its package imports this one, so they
// cannot import it themselves, and fence_test.go sets it for them.
var Fence Protocol
