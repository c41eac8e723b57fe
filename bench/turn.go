package main

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// script is the work of a peer: so many threads of these turns, after one to warm up.
type script struct {
	URL     string     `json:"url"`
	Threads int        `json:"threads"`
	Turns   []exchange `json:"turns"`
}

type exchange struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
}

// turn is an agent's turn with a tool call, on threads of 20 turns.
func (b *bench) turn(ctx context.Context) ([]row, error) {
	model := newAgentModel()
	defer model.Close()
	work := script{URL: model.URL + "/v1", Threads: b.threads}
	for i := range window {
		question := questionOf(withTool, i)
		work.Turns = append(work.Turns, exchange{question, answerTo(question)})
	}
	s, err := b.serveAgents(ctx, model, "default_agent: chat\nagents:\n  chat: {instructions: Be brief., tools: [calculator]}\n", "")
	if err != nil {
		return nil, err
	}
	defer s.stop()
	threads := 0
	converse := func(count int) error {
		for range count {
			threads++
			for _, turn := range work.Turns {
				if err := s.ask(ctx, "thread-"+strconv.Itoa(threads), turn.Question); err != nil {
					return err
				}
			}
		}
		return nil
	}
	if err := converse(1); err != nil {
		return nil, err
	}
	ours := func() (cost, error) {
		total, err := s.timed(func() error { return converse(work.Threads) })
		return total.per(work.Threads * len(work.Turns)), err
	}
	costs, err := interleave(b.rounds, ours, b.langChain(ctx, work), b.inChild(ctx, einoCommand, work), b.inChild(ctx, floorCommand, work))
	if err != nil {
		return nil, err
	}
	const name = "An agent's turn through streamed `/chat`, CPU"
	return []row{
		versus(name, cpuTime(costs[0]), "LangChain, in process", cpuTime(costs[1])).atLeast(30),
		versus(name, cpuTime(costs[0]), "eino, with no store or server", cpuTime(costs[2])),
		over(name, cpuTime(costs[0]), "the floor", cpuTime(costs[3])),
		versus("The floor of that turn, CPU", cpuTime(costs[3]), "LangChain, in process", cpuTime(costs[1])),
	}, nil
}

// playing is a side on which a child plays a script, whose path is its last argument.
func (b *bench) playing(work script, child func(dir, path string) (*exec.Cmd, error)) side {
	return func() (c cost, err error) {
		dir, err := b.folder()
		if err != nil {
			return c, err
		}
		text, err := json.Marshal(work)
		if err != nil {
			return c, err
		}
		path := filepath.Join(dir, "script.json")
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return c, err
		}
		cmd, err := child(dir, path)
		if err != nil {
			return c, err
		}
		err = decodeOutput(cmd, &c)
		return c, err
	}
}

func (b *bench) langChain(ctx context.Context, work script) side {
	if b.alone {
		return nil
	}
	work.Threads = 1 // It is slow enough to be steady.
	return b.playing(work, func(dir, path string) (*exec.Cmd, error) {
		python, err := b.interpreter(ctx)
		if err != nil {
			return nil, err
		}
		program, err := filepath.Abs(langChainScript)
		return isolated(ctx, dir, python, program, path), err
	})
}

// The first argument of this program as a child that plays a script.
const einoCommand, floorCommand = "eino-turns", "floor-turns"

// inChild has a process of its own, so that the mock's CPU time is not counted.
func (b *bench) inChild(ctx context.Context, command string, work script) side {
	return b.playing(work, func(dir, path string) (*exec.Cmd, error) {
		self, err := os.Executable()
		return isolated(ctx, dir, self, command, path), err
	})
}

// player returns what plays one thread of a script.
type player func(context.Context, script) (thread func() error, err error)

// play plays the script at path, and prints the cost of a turn.
func play(ctx context.Context, prepare player, path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var work script
	if err := json.Unmarshal(text, &work); err != nil {
		return err
	}
	thread, err := prepare(ctx, work)
	if err != nil {
		return err
	}
	if err := thread(); err != nil {
		return err
	}
	total, err := timed(func() (err error) {
		for range work.Threads {
			err = errors.Join(err, thread())
		}
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(total.per(work.Threads * len(work.Turns)))
}
