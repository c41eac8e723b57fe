package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

const (
	resultsFile = "results.json"
	pageFile    = "../docs/performance.md"
	chartFile   = "../docs/performance.svg"

	// The page's figures stand between these lines.
	beginMark = "<!-- Written by `go run . -write` in bench/. -->\n"
	endMark   = "<!-- End of the written part. -->\n"
)

// publish lays fresh results over the saved ones, and rewrites the page and its chart.
func publish(fresh []result) error {
	var saved []result
	raw, err := os.ReadFile(resultsFile)
	if err == nil {
		err = json.Unmarshal(raw, &saved)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w; restore or delete it", resultsFile, err)
	}
	var results []result
	known := slices.Concat(fresh, saved)
	for _, w := range workloads() {
		if i := slices.IndexFunc(known, func(r result) bool { return r.Workload == w.name }); i >= 0 {
			results = append(results, known[i])
		}
	}
	page, err := os.ReadFile(pageFile)
	if err != nil {
		return err
	}
	head, rest, _ := strings.Cut(string(page), beginMark)
	_, tail, found := strings.Cut(rest, endMark)
	if !found {
		return fmt.Errorf("%s has no place for the table; add the lines %q and %q", pageFile, beginMark, endMark)
	}
	raw, err = json.MarshalIndent(results, "", "  ")
	if err != nil {
		return err
	}
	return errors.Join(
		os.WriteFile(resultsFile, append(raw, '\n'), 0o644),
		os.WriteFile(pageFile, []byte(head+beginMark+"\n"+report(results)+"\n"+endMark+tail), 0o644),
		os.WriteFile(chartFile, []byte(chart(results)), 0o644),
	)
}
