//go:build !windows

package vt

func enable(int) bool { return true }
