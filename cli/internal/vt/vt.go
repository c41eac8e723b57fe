// Package vt readies a terminal for escape sequences.
package vt

// Enable makes the terminal at fd act on escape sequences, and reports whether
// it does. Only a Windows console has to be asked.
func Enable(fd int) bool { return enable(fd) }
