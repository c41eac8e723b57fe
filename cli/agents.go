package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weft/weft"
	"github.com/weft/weft/cli/internal/config"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/store"
)

// openRuntime returns the models, tools and agents of a file. They last until
// the command ends.
func (p *program) openRuntime(file *config.File, opts config.Options) *config.Runtime {
	opts.Model = cmp.Or(opts.Model, p.flags.model)
	opts.DataFolder = p.dataFolder()
	opts.Notice = func(text string) { p.notef("%s", text) }
	opts.OllamaInstalled = opts.Model == "" && p.hasOllama()
	rt := file.Open(opts)
	p.onClose(rt.Close)
	return rt
}

func (p *program) hasOllama() bool {
	return slices.ContainsFunc(filepath.SplitList(p.getenv("PATH")), func(folder string) bool {
		_, err := exec.LookPath(filepath.Join(folder, "ollama"))
		return filepath.IsAbs(folder) && err == nil
	})
}

// defaultAgent names the agent of a new thread.
func (p *program) defaultAgent(rt *config.Runtime) string {
	if p.cfg.Default == "" && len(p.cfg.Graphs) == 1 && !rt.NamesDefault() {
		return slices.Collect(maps.Keys(p.cfg.Graphs))[0]
	}
	return cmp.Or(p.cfg.Default, rt.Default())
}

// unknownAgent is the error for a name that is no agent has.
type unknownAgent struct{ error }

// findAgent returns the agent of that name, or the default one. build makes it.
func (p *program) findAgent(rt *config.Runtime, name string, build func(name string) (*config.Agent, error)) (*config.Agent, error) {
	name = cmp.Or(name, p.defaultAgent(rt))
	if names := rt.Names(); !slices.Contains(names, name) {
		return nil, unknownAgent{fmt.Errorf("there is no agent %q; choose one with --agent: %s", name, strings.Join(names, ", "))}
	}
	return build(name)
}

// outlineAgent returns the agent that --agent names, for drawing and reading
// only. It needs no key.
func (p *program) outlineAgent(name string) (*config.Agent, error) {
	file, err := p.configFile(config.LoadOutline)
	if err != nil {
		return nil, err
	}
	rt := p.openRuntime(file, config.Options{})
	found, err := p.findAgent(rt, name, rt.Outline)
	if _, unknown := errors.AsType[unknownAgent](err); unknown {
		return nil, usageError{err}
	}
	return found, err
}

// threadGraph returns a thread's graph, for reading only. It needs no key.
func (p *program) threadGraph(thread store.Thread) (*weft.App[weft.Map], error) {
	name := agentOf(thread)
	if name == "" {
		return nil, errors.New("the thread does not say which agent it belongs to")
	}
	o, err := optionsOf(thread)
	if err != nil {
		return nil, err
	}
	file, err := p.threadConfig(config.LoadOutline, o)
	if err != nil {
		return nil, err
	}
	rt := p.openRuntime(file, config.Options{})
	found, err := p.findAgent(rt, name, rt.Outline)
	if err != nil {
		return nil, err
	}
	return found.App.Untyped(), nil
}

// loadAgent builds the conversation's agent, and settles its options.
func (c *conversation) loadAgent(ctx context.Context, name string) error {
	o := &c.options
	file, err := c.threadConfig(config.Load, *o)
	if err != nil {
		return err
	}
	c.file, o.Config = file, file.Path
	if o.Config != "" {
		o.Config, err = filepath.Abs(o.Config)
		if err != nil {
			return err
		}
	}
	o.chooseModel(c.program.flags.model, file.Getenv("WEFT_MODEL"))
	c.runtime = c.openRuntime(file, config.Options{Model: o.Model, MaxHandoffs: o.MaxHandoffs})
	c.agent, err = c.findAgent(c.runtime, name, func(name string) (*config.Agent, error) { return c.runtime.Agent(ctx, name) })
	if err != nil {
		return err
	}
	if _, own := c.cfg.Graphs[c.agent.Name]; own && (c.program.flags.model != "" || c.flags.handoffs.given) {
		return usagef("the agent %s is compiled into this program, so --model and --max-handoffs cannot change it", c.agent.Name)
	}
	for _, model := range c.agent.Models {
		if o.MaxCost > 0 && model.Price == nil {
			return fmt.Errorf("%w for %s, so --max-cost cannot be kept; give the model a price in %s, or use --max-tokens with --max-cost none",
				llm.ErrUnpriced, model, config.FileName)
		}
	}
	return nil
}
