// Package crash checks that a thread survives whatever stops its run. It
// has only tests: seeded properties of random graphs, a process that is killed
// again and again, and damaged logs. WEFT_SEEDS=N tries each property on N
// graphs for each kind of state.
package crash
