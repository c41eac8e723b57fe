package llm

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/weft/weft"
	"github.com/weft/weft/store"
)

// BudgetError is a call that a [weft.Budget] had no room for. It is a
// [weft.ErrBudget].
type BudgetError struct {
	// Limit says which part of the budget ran out.
	Limit Limit
	// Needs is the least that must be left for the call, in tokens or dollars, or 0
	// under another limit.
	Needs float64
}

// Error names the limit.
func (e *BudgetError) Error() string {
	text := fmt.Sprintf("llm: %v: the limit on %s leaves no room for this model call; raise it to go on", weft.ErrBudget, e.Limit)
	if e.Needs > 0 {
		text += ", as the call needs " + strconv.FormatFloat(e.Needs, 'f', -1, 64)
	}
	return text
}

// Unwrap returns [weft.ErrBudget].
func (e *BudgetError) Unwrap() error { return weft.ErrBudget }

// Sizes of a reply, in tokens, for planning under a budget.
const (
	// leastReply is the shortest that is worth paying the input for.
	leastReply = 16
	// A round of tool calls is expected to add half as much as its input, within
	// these bounds.
	leastRound, usualRound = 100, 400
	// roomyReply is enough for nearly any reply. A call that would get less,
	// while others are in flight, waits for what they leave.
	roomyReply = 8192
	// No model's output limit is below leastMaximum, or above greatestMaximum.
	leastMaximum, greatestMaximum = 4096, 1 << 19
)

// allotment is what one call may use.
type allotment struct {
	// maxTokens is the cap to send, and capped the limit that lowered it, if any.
	maxTokens int
	capped    Limit
	// guessed means that maxTokens may be above the model's unknown limit.
	guessed bool
	// last is the limit that leaves no room for a call after this one, if any.
	last     Limit
	deadline time.Time
	hold     store.Usage
}

// checkPrices refuses a budget in dollars if any of the models has no price,
// so that a fallback is not found wanting only once it is needed.
func checkPrices(left weft.Allowance, models []*paced) error {
	for _, m := range models {
		if info := m.Info(); info.Price == nil && !math.IsInf(left.Cost, 1) {
			return fmt.Errorf("llm: %w for %s, so a budget in dollars cannot be kept; set its price, or limit tokens instead", ErrUnpriced, info)
		}
	}
	return nil
}

// allot fits a call into what is left. input is an estimate that leans high,
// and the output is capped, so the call stays within what it holds.
func allot(left weft.Allowance, info Info, req *Request, input int) (allotment, error) {
	a := allotment{maxTokens: req.MaxTokens, deadline: left.Deadline}
	switch {
	case left.Calls < 1:
		return a, &BudgetError{Limit: LimitCalls}
	case !left.Deadline.IsZero() && !time.Now().Before(left.Deadline):
		return a, &BudgetError{Limit: LimitTime}
	case left.Calls == 1:
		a.last = LimitCalls
	}
	full := cmp.Or(req.MaxTokens, info.MaxTokens, greatestMaximum)
	if math.IsInf(left.Cost, 1) && left.Tokens == math.MaxInt64 {
		a.hold = worstCase(info.Price, input, full)
		return a, nil
	}

	room, limit := outputRoom(left, info.Price, input)
	if room < min(full, leastReply) || left.Contended && room < min(full, roomyReply) {
		return a, &BudgetError{Limit: limit, Needs: needs(limit, info.Price, input, min(full, leastReply))}
	}
	a.maxTokens = min(full, room)
	if left.Shared { // One call does not hold it all, so that the others can run.
		a.maxTokens = min(a.maxTokens, max(room/4, roomyReply))
	}
	if a.maxTokens < full {
		a.capped = limit
	}
	// This call is likely to cost three quarters of its estimate. The next must
	// fit with all of it and the round between, and needs room for a reply.
	round := min(max(input/2, leastRound), usualRound)
	if after, limit := outputRoom(left, info.Price, input*3/4+input+round); after < round*3/2 && !left.Contended {
		a.last = cmp.Or(a.last, limit)
	}
	a.hold = worstCase(info.Price, input, a.maxTokens)
	if req.MaxTokens == 0 && info.MaxTokens == 0 {
		if a.maxTokens == greatestMaximum {
			a.maxTokens = 0
		}
		a.guessed = a.maxTokens > leastMaximum
	}
	return a, nil
}

// worstCase returns the most that a call can use. price may be nil.
func worstCase(price *Price, input, output int) store.Usage {
	most := store.Usage{Calls: 1, InputTokens: int64(input), OutputTokens: int64(output)}
	if price != nil {
		most.Cost = worstInputCost(price, input) + float64(output)*price.tier(input).Output/1e6
	}
	return most
}

// needs returns the size of a call in the unit of a limit. Dollars are rounded up.
func needs(limit Limit, price *Price, input, output int) float64 {
	if limit == LimitTokens {
		return float64(input + output)
	}
	return math.Floor(worstInputCost(price, input)*1e6+float64(output)*price.tier(input).Output+1) / 1e6
}

// outputRoom returns how many tokens are left to write after this much input,
// and the limit that decides it.
func outputRoom(left weft.Allowance, price *Price, input int) (int, Limit) {
	room, limit := float64(left.Tokens)-float64(input), LimitTokens
	if !math.IsInf(left.Cost, 1) {
		dollars := left.Cost - worstInputCost(price, input)
		if each := price.tier(input).Output / 1e6; dollars < 0 {
			room, limit = -1, LimitCost
		} else if each > 0 && dollars/each < room {
			room, limit = dollars/each, LimitCost
		}
	}
	return int(min(room, math.MaxInt32)), limit
}

func worstInputCost(price *Price, input int) float64 {
	p := price.tier(input)
	return float64(input) * max(p.Input, p.CacheWrite) / 1e6
}

// billed returns a call's usage as the ledger counts it.
func billed(info Info, u Usage) store.Usage {
	out := store.Usage{Calls: 1, InputTokens: int64(u.InputTokens), OutputTokens: int64(u.OutputTokens)}
	switch {
	case u.Cost > 0:
		out.Cost = u.Cost
	case info.Price == nil:
		out.Unpriced = 1
	default:
		out.Cost = info.Price.Cost(u)
	}
	return out
}
