// Package weft builds and runs stateful graphs: LangGraph's model, in Go.
//
// State is a plain struct. Each of its fields has a typed handle that names
// how writes combine ([Value], [List], [Keyed], [Sum], [Merge], [Reducer]). A
// node reads the state and returns a [Command]: writes, and perhaps where to
// go. A compiled [App] runs in steps. The tasks of a step run in parallel on
// the same state, and their writes apply together afterwards, in order of
// node name and then of Send.
//
// On a [Thread], every step, answer and [Record] is appended to a log before
// it is reported. A run that pauses, fails or is killed goes on from there,
// and repeats nothing that had finished.
//
// # In a node
//
// A node's context gives it [Interrupt], [Record] and [Emit], and tells it whose
// run it is in: [Owner], [ThreadKey], [Claims], [ContextOf] and [Items].
//
// # Building on the engine
//
// This package knows nothing of models. A paid call of your own can keep within
// a [Budget] as theirs do, with [Reserve] and [Charge]. Code that handles errors
// must pass on those for which [Halts] is true.
package weft
