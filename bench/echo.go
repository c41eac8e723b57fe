package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os/exec"
	"sync/atomic"
	"time"
)

const echoClients = 8

// echoOnce creates a thread, and waits for a run of the graph echo on it.
func (s *server) echoOnce(ctx context.Context) error {
	post := func(path, body string, into any) error {
		answer, err := readAll(s.send(ctx, http.MethodPost, path, "application/json", body))
		if err != nil {
			return err
		}
		return json.Unmarshal(answer, into)
	}
	var thread struct {
		ID string `json:"thread_id"`
	}
	if err := post("/threads", "{}", &thread); err != nil {
		return err
	}
	var state struct{ Messages []struct{ Content string } }
	const run = `{"assistant_id":"echo","input":{"messages":[{"role":"user","content":"hi there"}]}}`
	if err := post("/threads/"+thread.ID+"/runs/wait", run, &state); err != nil {
		return err
	}
	return expect("the conversation", fmt.Sprint(state.Messages), "[{hi there} {echo: hi there}]")
}

// echoing is a side whose CPU time is the server's, for each run.
func (b *bench) echoing(ctx context.Context, s *server, clients int) side {
	if s == nil {
		return nil
	}
	return func() (cost, error) {
		before, err := s.usage()
		if err != nil {
			return cost{}, err
		}
		var runs atomic.Int64
		began := time.Now()
		err = inParallel(clients, func(int) error {
			for more := true; more; more = time.Since(began) < 10*b.batch {
				if err := s.echoOnce(ctx); err != nil {
					return err
				}
				runs.Add(1)
			}
			return nil
		})
		if err != nil {
			return cost{}, err
		}
		after, err := s.usage()
		return cost{CPU: after.cpu - before.cpu}.per(int(runs.Load())), err
	}
}

// idle is the memory of a server that has done one run, and then rested.
func (b *bench) idle(ctx context.Context, s *server) (figure, error) {
	if s == nil {
		return figure{}, nil
	}
	if err := s.echoOnce(ctx); err != nil {
		return figure{}, err
	}
	if err := pause(ctx, 40*b.batch); err != nil {
		return figure{}, err
	}
	u, err := s.usage()
	return size(u.resident), err
}

func (b *bench) echo(ctx context.Context) ([]row, error) {
	dir, err := b.folder()
	if err != nil {
		return nil, err
	}
	ours, err := b.serveWeft(ctx, "./compat/fixtures", dir)
	if err != nil {
		return nil, err
	}
	defer ours.stop()
	var theirs *server
	if !b.alone {
		dir, err = b.devServerProject(ctx)
		if err != nil {
			return nil, err
		}
		theirs, err = startServer(ctx, func(port string) *exec.Cmd {
			return isolated(ctx, dir, dir+"/node_modules/.bin/langgraphjs", "dev", "--host", "127.0.0.1", "--port", port, "--no-browser", "--no-reload")
		})
		if err != nil {
			return nil, err
		}
		defer theirs.stop()
	}
	var memory [2]figure
	err = inParallel(2, func(i int) (err error) {
		memory[i], err = b.idle(ctx, []*server{ours, theirs}[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	busy, err := interleave(b.rounds, b.echoing(ctx, ours, echoClients), b.echoing(ctx, theirs, echoClients))
	if err != nil {
		return nil, err
	}
	single, err := interleave(1, b.echoing(ctx, ours, 1), b.echoing(ctx, theirs, 1))
	if err != nil {
		return nil, err
	}
	const peer = "JS development server"
	return []row{
		versus("Server, CPU for an echo run", seconds(busy[0].CPU), peer, seconds(busy[1].CPU)).atLeast(18),
		versus("Server, idle memory", memory[0], peer, memory[1]).atLeast(4),
		versus("Server, CPU for a lone client's run", seconds(single[0].CPU), peer, seconds(single[1].CPU)),
	}, nil
}
