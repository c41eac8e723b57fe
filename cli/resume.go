package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/transcript"
)

func (p *program) resumeCommand() *cobra.Command {
	var flags turnFlags
	var answerJSON, editJSON, reason, from string
	var approve, withdraw bool
	var ids names
	cmd := &cobra.Command{
		Use: "resume ID", Short: "Continue a thread after a crash or failure, or answer what it asks", Args: arguments("ID"),
		Long: "Continue a thread after a crash or failure, or answer what it asks. No finished call is made again.\n" +
			"After a planner's report it redoes only the failed subtasks, and on a finished thread it prints the last answer again.\n" +
			`--edit takes a call's arguments, {"result": "text"} or {"subtasks": [...]}. ` +
			"An --answer whose keys are ids of open interrupts answers each of them.\n" +
			"The output and the exit statuses are those of run.",
	}
	readResponse := func(ctx context.Context) (r *response, err error) {
		r = &response{ids: ids}
		switch given := cmd.Flags().Changed; {
		case given("answer"):
			r.answer, err = p.readJSON(ctx, "--answer", answerJSON)
		case given("edit"):
			var args json.RawMessage
			args, err = p.readJSON(ctx, "--edit", editJSON)
			r.decision, r.single = agent.Edit(args), true
		case given("reject"):
			r.decision = agent.Reject(reason)
		case approve:
			r.decision = agent.Approve()
		case len(ids) > 0:
			return nil, usagef("--id needs one of --answer, --approve, --reject and --edit")
		default:
			return nil, nil
		}
		return r, err
	}
	resume := func(ctx context.Context, id string) error {
		response, err := readResponse(ctx)
		if err != nil {
			return err
		}
		if _, _, err := p.existingThread(ctx, id); err != nil {
			return err
		}
		c, err := p.converse(ctx, id, &flags)
		if err != nil {
			return err
		}
		state, err := c.state(ctx)
		if err != nil {
			return err
		}
		var input *weft.Command
		switch {
		case withdraw:
			input, c.withdrew = weft.Withdraw(), true
		case response != nil && len(state.Interrupts) == 0:
			return fmt.Errorf("the thread %q waits for no answer; to continue it, use: %s", id, p.hint("resume", id))
		case response != nil:
			open := slices.DeleteFunc(state.Interrupts, func(i weft.OpenInterrupt) bool { return hasExpired(state.Waits, i.ID) })
			if len(open) == 0 {
				return fmt.Errorf("the request has expired, so nothing was decided; go on without it: %s", p.hint("resume", id))
			}
			input, err = response.to(open)
			if err != nil {
				return err
			}
		case len(state.Tasks) == 0 && from == "":
			p.notef("The thread's last turn is finished; this is how it ended.")
		}
		return c.finish(ctx, input, from)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return p.failJSON(&flags, args[0], resume(cmd.Context(), args[0]))
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&flags.json, "json", false, "print one JSON object in place of the answer")
	cmd.Flags().StringVar(&answerJSON, "answer", "", "answer the open interrupt with this `JSON`; also @FILE, or - for standard input")
	cmd.Flags().BoolVar(&approve, "approve", false, "approve the open requests")
	cmd.Flags().StringVar(&reason, "reject", "", "reject the open requests, and tell the model `WHY`")
	cmd.Flags().StringVar(&editJSON, "edit", "", "go ahead with this `JSON` in place of the request's arguments, result or plan")
	cmd.Flags().Var(&ids, "id", "answer only this `INTERRUPT`; the start of its id is enough (repeatable)")
	cmd.Flags().StringVar(&from, "from", "", "run again, afresh, what followed this `CHECKPOINT`")
	cmd.Flags().BoolVar(&withdraw, "withdraw", false, "give up what the thread waits for, with the rest of that turn")
	cmd.MarkFlagsMutuallyExclusive("answer", "approve", "reject", "edit", "from", "withdraw")
	return cmd
}

func hasExpired(waits []weft.Wait, id string) bool {
	return slices.ContainsFunc(waits, func(w weft.Wait) bool { return w.ID == id && journal.Wait{Until: w.Until}.Over(time.Now()) })
}

// decidedHere marks decisions as made on the command line, which verifies nobody.
func decidedHere(d agent.Decisions) agent.Decisions {
	for i := range d.Decisions {
		d.Decisions[i].By = "the command line"
	}
	return d
}

// response is what the flags of resume say to a thread's open interrupts.
type response struct {
	// ids picks interrupts. Empty means all.
	ids []string
	// answer is for any interrupt. If it is nil, decision is for approvals.
	answer   json.RawMessage
	decision agent.Decisions
	// single means that decision only makes sense for one request.
	single bool
}

// to returns the input that gives the response to the open interrupts.
func (r *response) to(open []weft.OpenInterrupt) (*weft.Command, error) {
	var chosen []weft.OpenInterrupt
	for _, id := range union(r.ids, nil) {
		i, err := findInterrupt(open, id)
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, i)
	}
	var value any = r.answer
	if r.answer == nil {
		value = decidedHere(r.decision)
		isQuestion := func(i weft.OpenInterrupt) bool {
			_, ok := transcript.ApprovalOf(i)
			return !ok
		}
		open = slices.DeleteFunc(slices.Clone(open), isQuestion)
		if len(open) == 0 || slices.ContainsFunc(chosen, isQuestion) {
			return nil, errors.New("the thread still waits: it asks a question, not for an approval; use --answer JSON")
		}
	}
	if len(chosen) == 0 {
		if input := answersByID(r.answer, open); input != nil {
			return input, nil
		}
		chosen = open
		if len(open) > 1 && (r.single || r.answer != nil) {
			return nil, fmt.Errorf("the thread still waits on %d interrupts; say which one is meant with --id: %s", len(open), interruptIDs(open))
		}
	}
	var input *weft.Command
	for _, i := range chosen {
		input = input.And(weft.Answer(i.ID, value))
	}
	return input, nil
}

// answersByID reads an object whose keys are all ids of open interrupts, which
// is how LangGraph answers several at once. For any other value it returns nil.
func answersByID(answer json.RawMessage, open []weft.OpenInterrupt) (input *weft.Command) {
	var byID map[string]json.RawMessage
	if json.Unmarshal(answer, &byID) != nil {
		return nil
	}
	named := slices.DeleteFunc(slices.Clone(open), func(i weft.OpenInterrupt) bool { return byID[i.ID] == nil })
	if len(named) < len(byID) {
		return nil
	}
	for _, i := range named {
		input = input.And(weft.Answer(i.ID, byID[i.ID]))
	}
	return input
}
