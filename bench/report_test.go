package main

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		row  row
		want string
	}{
		"far enough ahead":   {versus("", count(1), "peer", count(4)).atLeast(4), "met"},
		"ahead, but less so": {versus("", count(1), "peer", count(3.99)).atLeast(4), "**missed**"},
		"near the floor":     {over("", count(5), "floor", count(4)).atMost(1.25), "met"},
		"over the floor":     {over("", count(5.01), "floor", count(4)).atMost(1.25), "**missed**"},
		"without the peer":   {versus("", count(1), "peer", figure{}).atLeast(4), "not run"},
	} {
		if got := c.row.verdict(); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestASoakMissesOnlyIfGrowthGoesOn(t *testing.T) {
	for limit, missed := range map[int]bool{soakSamples / 4: false, soakSamples: true} {
		samples := make([]health, soakSamples)
		for i := range samples {
			samples[i].resident = float64(100 + min(i, limit))
		}
		if r := growth("", samples, func(h health) float64 { return h.resident }, median, size); r.missed() != missed {
			t.Errorf("growth until sample %d: %s", limit, r.verdict())
		}
	}
}

func TestAStreamMustBeWhole(t *testing.T) {
	piece := func(question string, i int) string {
		return fmt.Sprintf("event: token\ndata: {\"text\":%q}\n\n", token(question, i))
	}
	const done = "event: done\ndata: {}\n\n"
	var whole string
	for i := range replyTokens {
		whole += piece("q", i)
	}
	whole += done
	for name, change := range map[string][2]string{
		"whole":    {"", ""},
		"lost":     {piece("q", 3), ""},
		"repeated": {piece("q", 3), piece("q", 3) + piece("q", 3)},
		"crossed":  {piece("q", 3), piece("other", 3)},
		"cut off":  {done, ""},
	} {
		web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, strings.Replace(whole, change[0], change[1], 1))
		}))
		err := (&server{url: web.URL, client: web.Client()}).streamChat(t.Context(), "t", "q", func() {})
		web.Close()
		if (err == nil) != (name == "whole") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestThePageKeepsItsProseAndOtherWorkloads(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	root := t.TempDir()
	must(os.Mkdir(filepath.Join(root, "bench"), 0o700))
	must(os.Mkdir(filepath.Join(root, "docs"), 0o700))
	t.Chdir(filepath.Join(root, "bench"))
	must(os.WriteFile(pageFile, []byte("Before.\n"+beginMark+endMark+"After.\n"), 0o600))
	one := func(workload, name string, theirs float64) result {
		return result{Workload: workload, Rows: []row{versus(name, count(2), "<peer>", count(theirs)).atLeast(4)}}
	}
	must(publish([]result{one("w1", "stale", 10), one("w3", "kept", 10)}))
	must(publish([]result{one("w1", "fresh", 1), {Workload: "echo", Failed: true}}))

	page, err := os.ReadFile(pageFile)
	must(err)
	for _, want := range []string{"Before.", "After.", "| kept", "met: 1 of 2", "**missed**", "A peer wins: fresh", "wrong result**: `echo`"} {
		if !strings.Contains(string(page), want) || strings.Contains(string(page), "stale") {
			t.Fatalf("want %q and nothing stale in:\n%s", want, page)
		}
	}
	svg, err := os.ReadFile(chartFile)
	must(err)
	must(xml.Unmarshal(svg, new(struct{})))
	if !strings.Contains(string(svg), "0.500×, missed") {
		t.Fatalf("the chart hides the miss:\n%s", svg)
	}
}
