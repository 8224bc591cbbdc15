//go:build !linux

package explicit

func preferHugePages[T any]([]T) {}
