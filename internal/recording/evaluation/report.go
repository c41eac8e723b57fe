package evaluation

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weft/weft/internal/text/textfile"
	"github.com/weft/weft/internal/transcript"
)

// Status is how a trial or a case has come out.
type Status string

// The statuses.
const (
	Passed Status = "passed"
	Failed Status = "failed"
	// Errored means that a provider, a tool's service or the judge failed, which says nothing of the agent.
	Errored Status = "error"
	// Unfinished means that the evaluation was stopped first, or its budget was spent.
	Unfinished Status = "unfinished"
)

func (s Status) isFinal() bool { return s == Passed || s == Failed }

// Report is an evaluation's result, as `weft eval --json` prints it.
type Report struct {
	Summary
	// Regressions names the cases that passed in the baseline and fail now. It is nil without one.
	Regressions []string  `json:"regressions,omitzero"`
	Cases       []Outcome `json:"cases"`
}

// Summary is a report without its cases.
type Summary struct {
	ID      string    `json:"id"`
	File    string    `json:"file"`
	Agent   string    `json:"agent"`
	Model   string    `json:"model"`
	Judge   string    `json:"judge,omitempty"`
	Started time.Time `json:"started_at"`
	Repeat  int       `json:"repeat"`
	// Fingerprint is the same for evaluations of the same cases and agents.
	Fingerprint string `json:"fingerprint"`
	// Complete means that each trial has passed or failed, and Resumed that it took several starts.
	Complete bool `json:"complete"`
	Resumed  bool `json:"resumed,omitempty"`

	// Counts is of cases, and Trials of their trials.
	Counts
	Trials Counts `json:"trials"`
	// Interval is Wilson's, at 95%, for the share of trials that pass. It is set if cases were repeated.
	Interval *[2]float64 `json:"interval,omitempty"`
	// Usage includes the judge's. Time is the sum of the trials', in milliseconds.
	Usage transcript.Usage `json:"usage"`
	Time  int64            `json:"time_ms"`
}

// Counts counts by status.
type Counts struct {
	Passed     int `json:"passed"`
	Failed     int `json:"failed"`
	Errors     int `json:"errors"`
	Unfinished int `json:"unfinished"`
}

// Total returns the sum of the counts.
func (c Counts) Total() int { return c.Passed + c.Failed + c.Errors + c.Unfinished }

func (c *Counts) add(s Status) {
	switch s {
	case Passed:
		c.Passed++
	case Failed:
		c.Failed++
	case Errored:
		c.Errors++
	case Unfinished:
		c.Unfinished++
	}
}

// Outcome is a case's. It has passed only if each of its trials has.
type Outcome struct {
	ID     string  `json:"id"`
	Passed bool    `json:"passed"`
	Status Status  `json:"status"`
	Input  string  `json:"input"`
	Trials []Trial `json:"trials"`
}

// Trial is the result of one try.
type Trial struct {
	Status  Status   `json:"status"`
	Reasons []string `json:"reasons"`
	Answer  string   `json:"answer"`
	// Tools names what was called, and Neutral those of them that neither ran nor had a result in the case.
	Tools      []string         `json:"tools"`
	Neutral    []string         `json:"neutral,omitempty"`
	Usage      transcript.Usage `json:"usage"`
	JudgeUsage transcript.Usage `json:"judge_usage,omitzero"`
	Time       int64            `json:"time_ms"`
	ThreadID   string           `json:"thread_id,omitempty"`
	// Spoilt means that the agent went on from a reply that the budget cut short, so the trial must start anew.
	Spoilt bool `json:"spoilt,omitempty"`
}

// Telling returns the trial that gives the case its status.
func (o Outcome) Telling() Trial {
	for _, status := range []Status{Failed, Errored, Unfinished} {
		if i := slices.IndexFunc(o.Trials, func(t Trial) bool { return t.Status == status }); i >= 0 {
			return o.Trials[i]
		}
	}
	return o.Trials[0]
}

func (o *Outcome) sum() {
	o.Status = o.Telling().Status
	o.Passed = o.Status == Passed
}

// sum sets the summary's figures from the cases.
func (r *Report) sum() {
	r.Counts, r.Trials, r.Time, r.Interval = Counts{}, Counts{}, 0, nil
	r.Usage = transcript.Usage{Cost: new(0.0)}
	for i := range r.Cases {
		o := &r.Cases[i]
		o.sum()
		r.add(o.Status)
		for _, t := range o.Trials {
			r.Trials.add(t.Status)
			r.Time += t.Time
			r.Usage = plus(plus(r.Usage, t.Usage), t.JudgeUsage)
		}
	}
	graded := r.Trials.Passed + r.Trials.Failed
	r.Complete = graded == r.Trials.Total()
	if r.Repeat > 1 && graded > 0 {
		r.Interval = new(wilson(r.Trials.Passed, graded))
	}
}

// Round returns the summary of each case's nth trial, counted from 0.
func (r *Report) Round(n int) Summary {
	var round Report
	for _, o := range r.Cases {
		round.Cases = append(round.Cases, Outcome{Trials: o.Trials[n : n+1]})
	}
	round.sum()
	return round.Summary
}

func plus(a, b transcript.Usage) transcript.Usage {
	if b.Calls == 0 {
		return a
	}
	sum := transcript.Usage{Calls: a.Calls + b.Calls, InputTokens: a.InputTokens + b.InputTokens, OutputTokens: a.OutputTokens + b.OutputTokens}
	if a.Cost != nil && b.Cost != nil {
		sum.Cost = new(math.Round((*a.Cost+*b.Cost)*1e12) / 1e12)
	}
	return sum
}

// wilson returns the 95% score interval of a share.
func wilson(passes, trials int) [2]float64 {
	const z = 1.96
	n := float64(trials)
	share := float64(passes) / n
	middle := (share + z*z/(2*n)) / (1 + z*z/n)
	half := z * math.Sqrt(share*(1-share)/n+z*z/(4*n*n)) / (1 + z*z/n)
	rounded := func(x float64) float64 { return math.Round(max(0, min(1, x))*1000) / 1000 }
	return [2]float64{rounded(middle - half), rounded(middle + half)}
}

func (r *Report) byID() map[string]*Outcome {
	outcomes := map[string]*Outcome{}
	for i := range r.Cases {
		outcomes[r.Cases[i].ID] = &r.Cases[i]
	}
	return outcomes
}

// Baseline is an earlier evaluation.
type Baseline struct {
	// Passed says, by id, whether each case passed.
	Passed map[string]bool
	Judge  string
}

// ReadBaseline reads the JSON of a [Report]. It refuses one by which no failure of the suite would count.
func (s *Suite) ReadBaseline(path string) (*Baseline, error) {
	text, err := textfile.ReadFile(path, 4*maxFileBytes)
	if err != nil {
		return nil, fmt.Errorf("the baseline cannot be read: %w", err)
	}
	var file struct {
		Judge string
		Cases []struct {
			ID     json.RawMessage
			Passed *bool
			Status Status
		}
	}
	wrong := fmt.Errorf("%s is no baseline; save one with `weft eval --json`, to a file that the same command does not read", path)
	if json.Unmarshal([]byte(text), &file) != nil || len(file.Cases) == 0 {
		return nil, wrong
	}
	b := &Baseline{Passed: map[string]bool{}, Judge: file.Judge}
	for _, c := range file.Cases {
		id, err := readText("id", c.ID)
		if err != nil || id == "" || c.Passed == nil {
			return nil, wrong
		}
		if c.Status == Errored || c.Status == Unfinished {
			return nil, fmt.Errorf("the baseline %s has no result for the case %q; finish that evaluation, and save it again", path, id)
		}
		b.Passed[id] = *c.Passed
	}
	isKnown := func(c Case) bool {
		_, known := b.Passed[c.ID]
		return known
	}
	if !slices.ContainsFunc(s.Cases, isKnown) {
		return nil, fmt.Errorf("the baseline %s has none of the cases of %s; save one from this file", path, s.Path)
	}
	return b, nil
}

// Compare sets the report's Regressions.
func (r *Report) Compare(b *Baseline) {
	r.Regressions = []string{}
	for _, o := range r.Cases {
		if b.Passed[o.ID] && o.Status == Failed {
			r.Regressions = append(r.Regressions, o.ID)
		}
	}
}

// Fails reports whether a case's failure is one to act on: with a baseline, only a regression is.
func (r *Report) Fails(o Outcome) bool {
	return o.Status == Failed && (r.Regressions == nil || slices.Contains(r.Regressions, o.ID))
}
