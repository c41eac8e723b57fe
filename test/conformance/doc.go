// Package conformance replays scenarios that were recorded from Python
// LangGraph against Weft's public API. It has only tests; README.md gives the
// format of a scenario.
package conformance
