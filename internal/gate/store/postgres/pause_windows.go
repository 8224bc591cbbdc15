package postgres

import "errors"

func servesDatabase(uint32, string) bool { return false }

func pause(uint32, bool) error { return errors.ErrUnsupported }
