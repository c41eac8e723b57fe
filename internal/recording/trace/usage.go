package trace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/store"
)

// Usage is a [store.Usage] as it is reported: a cost that is not known in full is
// never shown as a number.
type Usage store.Usage

// Plus returns the sum of u and v.
func (u Usage) Plus(v Usage) Usage { return Usage(store.Usage(u).Plus(store.Usage(v))) }

// figures is a Usage in JSON. If Cost is null, Known is that of the priced calls.
type figures struct {
	Calls        int64    `json:"calls"`
	InputTokens  int64    `json:"input_tokens"`
	OutputTokens int64    `json:"output_tokens"`
	Cost         *float64 `json:"cost_usd"`
	Known        float64  `json:"known_cost_usd,omitempty"`
	Unpriced     int64    `json:"unpriced_calls,omitempty"`
}

// MarshalJSON writes an unknown cost as null.
func (u Usage) MarshalJSON() ([]byte, error) {
	f := figures{Calls: u.Calls, InputTokens: u.InputTokens, OutputTokens: u.OutputTokens, Cost: &u.Cost}
	if u.Unpriced > 0 {
		f.Cost, f.Known, f.Unpriced = nil, u.Cost, u.Unpriced
	}
	return json.Marshal(f)
}

// String gives the tokens and the cost.
func (u Usage) String() string {
	cost := u.cost()
	if u.Unpriced > 0 && u.Cost == 0 {
		cost = "cost " + cost
	}
	return fmt.Sprintf("%d in, %d out, %s", u.InputTokens, u.OutputTokens, cost)
}

func (u Usage) cost() string {
	dollars := fmt.Sprintf("$%.4f", u.Cost)
	switch {
	case u.Cost == 0:
		dollars = "$0"
	case u.Cost < 0.01:
		dollars = fmt.Sprintf("$%.6f", u.Cost)
	}
	switch {
	case u.Unpriced == 0:
		return dollars
	case u.Cost == 0:
		return "unknown"
	}
	return dollars + " + unknown"
}

// Owners returns the owners who have been charged in s, in order. It crosses
// owners, so it is for an operator's reports alone.
func Owners(ctx context.Context, s store.Store) (owners []string, err error) {
	db, ok := database.Of(s)
	if !ok {
		return nil, errors.New("this store cannot list its owners; name one")
	}
	err = db.Read(ctx, func(c database.Conn) error {
		owners = nil
		return c.Each(`SELECT DISTINCT owner FROM usage ORDER BY owner`, nil, func(r database.Row) error {
			owners = append(owners, "")
			return r.Scan(&owners[len(owners)-1])
		})
	})
	return owners, err
}

// Report is a part of the ledger.
type Report struct {
	// Rows are in order of day, owner, agent and model.
	Rows  []Row `json:"rows"`
	Total Usage `json:"total"`
}

// Row is what one owner's agent spent on one model in one UTC day.
type Row struct {
	Day   string `json:"day"`
	Owner string `json:"owner"`
	Agent string `json:"agent"`
	Model string `json:"model"`
	Usage Usage  `json:"usage"`
}

// Spending returns the report for these owners.
func Spending(ctx context.Context, s store.Store, owners []string, q store.UsageQuery) (*Report, error) {
	r := &Report{Rows: []Row{}}
	for _, owner := range owners {
		charges, err := s.Usage(ctx, owner, q)
		if err != nil {
			return nil, err
		}
		for _, c := range charges {
			r.Rows, r.Total = append(r.Rows, Row{c.Day, owner, c.Agent, c.Model, Usage(c.Usage)}), r.Total.Plus(Usage(c.Usage))
		}
	}
	slices.SortStableFunc(r.Rows, func(a, b Row) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Owner, b.Owner)) })
	return r, nil
}

// Table returns the report as cells, with a heading and a total.
func (r *Report) Table() [][]string {
	table := [][]string{{"DAY", "OWNER", "AGENT", "MODEL", "CALLS", "INPUT", "OUTPUT", "COST"}}
	put := func(u Usage, names ...string) {
		table = append(table, append(names, fmt.Sprint(u.Calls), fmt.Sprint(u.InputTokens), fmt.Sprint(u.OutputTokens), u.cost()))
	}
	cell := func(text string) string { return cmp.Or(excerpt.Printable(text), "-") }
	for _, row := range r.Rows {
		put(row.Usage, cell(row.Day), cell(row.Owner), cell(row.Agent), cell(row.Model))
	}
	put(r.Total, "total", "", "", "")
	return table
}
