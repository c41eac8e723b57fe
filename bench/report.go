package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// result is what one workload gave.
type result struct {
	Workload string `json:"workload"`
	Setup    setup  `json:"setup"`
	Rows     []row  `json:"rows"`
	// Failed means that the workload gave a wrong result or could not run.
	Failed bool `json:"failed,omitempty"`
}

// report is Markdown that is also easy to read in a terminal.
func report(results []result) string {
	targets := [][]string{{"Workload", "Weft", "Against", "Its figure", "Measured", "Target", "Result"}}
	others := [][]string{targets[0][:5]}
	var lost, failed []string
	judged, missed := 0, 0
	for _, res := range results {
		if res.Failed {
			failed = append(failed, "`"+res.Workload+"`")
		}
		for _, r := range res.Rows {
			cells := []string{r.Name, r.Weft, r.Against, r.Other, r.measured()}
			if r.hasTarget() {
				targets = append(targets, append(cells, r.target(), r.verdict()))
			} else {
				others = append(others, cells)
			}
			if r.hasTarget() && !r.skipped {
				judged++
			}
			if r.missed() {
				missed++
			}
			if r.peerWins() {
				lost = append(lost, r.label())
			}
		}
	}
	text := fmt.Sprintf("%s\n- Targets met: %d of %d.\n- A peer wins: %s.\n", table(targets), judged-missed, judged, listed(lost))
	if len(failed) > 0 {
		text += "- **Failed to run or gave a wrong result**: " + listed(failed) + ".\n"
	}
	if len(others) > 1 {
		text += "\nWithout a target:\n\n" + table(others)
	}
	return text + "\n" + setups(results)
}

func (r row) label() string {
	if r.Against == "" {
		return r.Name
	}
	return r.Name + ", against " + r.Against
}

func listed(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(items, "; ")
}

// setups has a paragraph for each run that the results come from.
func setups(results []result) string {
	var order []setup
	names := map[setup][]string{}
	for _, res := range results {
		if !slices.Contains(order, res.Setup) {
			order = append(order, res.Setup)
		}
		names[res.Setup] = append(names[res.Setup], res.Workload)
	}
	var paragraphs []string
	for _, s := range order {
		paragraphs = append(paragraphs, fmt.Sprintf("`-rows %s` ran at %s on %s, with a load average of %.1f before it. Weft %s. Peers: %s.\n",
			strings.Join(names[s], ","), s.Date, s.Hardware, s.Load, s.Weft, s.Peers))
	}
	return strings.Join(paragraphs, "\n")
}

// table aligns lines of cells, of which the first is the heading.
func table(lines [][]string) string {
	widths := make([]int, len(lines[0]))
	for _, cells := range lines {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	var out strings.Builder
	for n, cells := range lines {
		for i, cell := range cells {
			fmt.Fprintf(&out, "| %-*s ", widths[i], cell)
		}
		out.WriteString("|\n")
		if n == 0 {
			for _, width := range widths {
				out.WriteString("|" + strings.Repeat("-", width+2))
			}
			out.WriteString("|\n")
		}
	}
	return out.String()
}
