// Package cluster tests and measures real server processes that share a
// Postgres database, while they are killed and frozen and the database restarts.
//
// The fault test is short by default. WEFT_FAULT_RUNS sets its number of runs,
// and WEFT_FAULT_SEED the order of its faults.
package cluster
