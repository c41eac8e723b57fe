package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weft/weft/internal/journal"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/internal/transcript"
)

// checkpointInfo is an entry of a history, as --json gives it.
type checkpointInfo struct {
	ID      string         `json:"checkpoint_id"`
	Parent  string         `json:"parent_id,omitempty"`
	Step    int            `json:"step"`
	Source  string         `json:"source"`
	Created time.Time      `json:"created_at"`
	Next    []string       `json:"next"`
	Values  map[string]any `json:"values"`
}

func (p *program) historyCommand() *cobra.Command {
	var asJSON bool
	var before string
	most := limit[int]{value: 20}
	cmd := &cobra.Command{
		Use: "history ID", Short: "List a thread's checkpoints, the newest first", Args: arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			j, err := p.readLog(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			page := slices.Clone(j.History())
			if before != "" {
				end, err := p.findCheckpoint(j, before)
				if err != nil {
					return err
				}
				page = slices.DeleteFunc(page, func(c *journal.Checkpoint) bool { return c.N >= end.N })
			}
			older := max(0, len(page)-cmp.Or(most.value, len(page)))
			page = page[older:]
			slices.Reverse(page)
			if asJSON {
				err = p.printHistoryJSON(j, page)
			} else {
				err = p.printHistory(j, page)
			}
			if older > 0 {
				p.notef("For the %d before these: %s", older, p.hint("threads history", args[0], "--before", j.CheckpointID(page[len(page)-1])))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array, with the state at each")
	cmd.Flags().StringVar(&before, "before", "", "list only those older than this `CHECKPOINT`")
	cmd.Flags().Var(&most, "limit", "list at most `N`, or with \"none\" all")
	return cmd
}

func (p *program) printHistory(j *journal.Journal, page []*journal.Checkpoint) error {
	rows := [][]string{{"CHECKPOINT", "STEP", "SOURCE", "TIME", "NEXT"}}
	for _, c := range page {
		var next []string
		for _, task := range c.Tasks {
			next = append(next, task.Node)
		}
		rows = append(rows, []string{
			j.CheckpointID(c), strconv.Itoa(c.Step), cmp.Or(string(c.Source), "loop"),
			time.UnixMilli(c.At).Format(timeLayout), cmp.Or(strings.Join(union(next, nil), ", "), "-"),
		})
	}
	return p.printColumns(rows)
}

func (p *program) printHistoryJSON(j *journal.Journal, page []*journal.Checkpoint) error {
	infos := []checkpointInfo{}
	for _, c := range page {
		s, err := transcript.StateAt(j, c, false)
		if err != nil {
			return err
		}
		infos = append(infos, checkpointInfo{s.ID, s.Parent, s.Step, string(s.Source), s.Time.UTC(), s.Next, langchain.Values(s.Values)})
	}
	return p.printJSON(infos)
}
