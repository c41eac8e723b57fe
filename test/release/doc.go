// Package release keeps Weft's promises by machine. It has only tests: that the
// public API, flags, config keys and routes of the last release are all still
// there; that files in its formats still open; that imports follow the layers;
// and that the manual's Go compiles and its links lead somewhere.
package release
