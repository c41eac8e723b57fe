package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/jsonx"
	"github.com/weft/weft/internal/langchain"
	"github.com/weft/weft/internal/text/excerpt"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

func (p *program) showCommand() *cobra.Command {
	var asJSON bool
	var at string
	cmd := &cobra.Command{
		Use: "show ID", Short: "Show a thread's state, and what it waits for", Args: arguments("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			db, thread, err := p.existingThread(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			state, err := p.readState(cmd.Context(), db, thread, at)
			if err != nil {
				return err
			}
			if asJSON {
				info := infoOf(thread)
				info.Waits = state.Waits
				return p.printJSON(struct {
					threadInfo
					Checkpoint string               `json:"checkpoint_id"`
					Values     map[string]any       `json:"values"`
					Next       []string             `json:"next"`
					Interrupts []weft.OpenInterrupt `json:"interrupts"`
				}{info, state.ID, langchain.Values(state.Values), state.Next, state.Interrupts})
			}
			return p.printState(thread, state)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object, with values, next and interrupts")
	cmd.Flags().StringVar(&at, "at", "", "show the state at this `CHECKPOINT`")
	return cmd
}

func (p *program) printState(thread store.Thread, state *weft.Snapshot[weft.Map]) error {
	var b strings.Builder
	fmt.Fprintf(&b, "thread %s, agent %s, %s, updated %s\n", thread.Key.ID, cmp.Or(agentOf(thread), "unknown"), thread.Status, thread.Updated.Local().Format(timeLayout))
	for _, name := range slices.Sorted(maps.Keys(state.Values)) {
		if messages, ok := state.Values[name].([]llm.Message); ok {
			writeTranscript(&b, messages)
			continue
		}
		raw, err := jsonx.Marshal(state.Values[name])
		if err != nil {
			return err
		}
		if !slices.Contains([]string{"null", "[]", "{}", `""`}, string(raw)) {
			fmt.Fprintf(&b, "\n%s: %s\n", name, excerpt.Line(string(raw), 2*progressWidth))
		}
	}
	if len(state.Next) > 0 {
		fmt.Fprintf(&b, "\nnext: %s\n", strings.Join(state.Next, ", "))
	}
	for _, task := range state.Tasks {
		if task.Error != "" {
			fmt.Fprintf(&b, "%s failed: %s\n", task.Node, task.Error)
		}
	}
	for _, i := range state.Interrupts {
		fmt.Fprintf(&b, "\ninterrupt %s:\n%s\n", i.ID, describeInterrupt(i))
	}
	if len(state.Waits) > 0 {
		fmt.Fprintf(&b, "\nwaits for %s\n", describeWaits(state.Waits))
	}
	if state.Held > 0 {
		fmt.Fprintf(&b, "holds %s until then\n", counted(state.Held, "message"))
	}
	return p.printf("%s", b.String())
}

func writeTranscript(b *strings.Builder, messages []llm.Message) {
	for _, m := range messages {
		if m.Role == llm.RoleTool {
			fmt.Fprintf(b, "← %s: %s\n", cmp.Or(m.Name, "tool"), excerpt.Line(m.Content, progressWidth))
			if by := m.Metadata[llm.KeyDecidedBy]; by != "" {
				fmt.Fprintf(b, "  decided by %s\n", excerpt.Line(by, progressWidth))
			}
			if args := m.Metadata[llm.KeyEditedArguments]; args != "" {
				fmt.Fprintf(b, "  ran with %s\n", excerpt.Line(args, progressWidth))
			}
			continue
		}
		fmt.Fprintf(b, "\n[%s]\n", cmp.Or(m.Name, string(m.Role)))
		if m.Content != "" {
			fmt.Fprintln(b, strings.TrimRight(m.Content, "\n"))
		}
		if len(m.Files) > 0 {
			fmt.Fprintf(b, "(files: %s)\n", strings.Join(m.Files, ", "))
		}
		if len(m.Images) > 0 {
			fmt.Fprintf(b, "(%s)\n", counted(len(m.Images), "image"))
		}
		for _, call := range m.ToolCalls {
			fmt.Fprintf(b, "→ %s %s\n", call.Name, excerpt.Line(excerpt.Unescape(call.Arguments), progressWidth))
		}
	}
}
