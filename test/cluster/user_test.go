//go:build unix

package cluster

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/server/auth"
)

type object = map[string]any

// user is a client, who sends each request to the next of some servers.
type user struct {
	f     *fleet
	token string
	nodes []*node
	turn  atomic.Int64
	// timeout is how long a request may take before another server gets it.
	timeout time.Duration
}

func (f *fleet) user(owner string, nodes ...*node) *user {
	id := auth.Identity{Owner: owner, Claims: map[string]string{"team": "team-" + owner}}
	return &user{f: f, nodes: nodes, token: expect.Must(auth.Sign(auth.Config{JWTSecret: secret}, id, 0)), timeout: 3 * time.Second}
}

// refusal is an answer that asking again would not change.
type refusal struct{ error }

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

func (u *user) send(method, path string, body any, header http.Header, read func(io.Reader) error) error {
	ctx, cancel := context.WithTimeout(u.f.Context(), u.timeout)
	defer cancel()
	var content io.Reader
	if body != nil {
		content = bytes.NewReader(expect.Must(json.Marshal(body)))
	}
	n := u.nodes[int(u.turn.Add(1))%len(u.nodes)]
	req := expect.Must(http.NewRequestWithContext(ctx, method, "http://"+n.addr+path, content))
	for name := range header {
		req.Header.Set(name, header.Get(name))
	}
	req.Header.Set("Authorization", "Bearer "+u.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode < 300 {
		return read(resp.Body)
	}
	text, _ := io.ReadAll(resp.Body)
	err = fmt.Errorf("%s %s: %d %s", method, path, resp.StatusCode, text)
	if resp.StatusCode != http.StatusServiceUnavailable {
		return refusal{err}
	}
	return err
}

func into(answer any) func(io.Reader) error {
	return func(r io.Reader) error {
		if answer == nil {
			_, err := io.Copy(io.Discard, r)
			return err
		}
		return json.NewDecoder(r).Decode(answer)
	}
}

func (u *user) try(method, path string, body, answer any) error {
	return u.send(method, path, body, nil, into(answer))
}

// insist tries one server after another. It reports a failure to the test, and
// may be called from any goroutine.
func (u *user) insist(try func() error) {
	for deadline := time.Now().Add(patience); !u.f.Failed(); time.Sleep(5 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if errors.As(err, new(refusal)) || time.Now().After(deadline) {
			u.f.Error(err)
		}
	}
}

func (u *user) do(method, path string, body, answer any) {
	u.insist(func() error { return u.try(method, path, body, answer) })
}

// submit starts a run of the ledger, once however often it has to ask, and
// returns its path.
func (u *user) submit(thread, message string, afterSeconds float64) string {
	var run struct {
		ID string `json:"run_id"`
	}
	path := "/threads/" + thread + "/runs"
	body := object{
		"assistant_id": "ledger", "input": object{"message": message}, "after_seconds": afterSeconds,
		"if_not_exists": "create", "multitask_strategy": "enqueue", "stream_mode": []string{"custom", "updates", "values"},
	}
	u.insist(func() error {
		return u.send(http.MethodPost, path, body, http.Header{"Idempotency-Key": {message}}, into(&run))
	})
	return path + "/" + run.ID
}

type outcome struct {
	ledgerState
	Error *struct{ Message string } `json:"__error__"`
}

func (u *user) join(run string) (out outcome) {
	u.do(http.MethodGet, run+"/join", nil, &out)
	return out
}

func (u *user) status(run string) string {
	var answer struct{ Status string }
	u.do(http.MethodGet, run, nil, &answer)
	return answer.Status
}

func (u *user) state(thread string) ledgerState {
	var answer struct{ Values ledgerState }
	u.do(http.MethodGet, "/threads/"+thread+"/state", nil, &answer)
	return answer.Values
}

type frame struct{ id, event, data string }

// follow returns a run's stream. It goes to another server whenever one fails,
// and after each hop frames if that is not 0.
func (u *user) follow(run string, hop int) (frames []frame) {
	last := "-1"
	u.insist(func() error {
		return u.send(http.MethodGet, run+"/stream", nil, http.Header{"Last-Event-Id": {last}}, func(r io.Reader) error {
			var fr frame
			lines := bufio.NewReader(r)
			for {
				line, err := lines.ReadString('\n')
				if err != nil {
					return err
				}
				switch name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
				case name == "id":
					fr.id = value
				case name == "event":
					fr.event = value
				case name == "data":
					fr.data = value
				case fr.event == "end" || fr.event == "error":
					return nil
				case fr.event != "":
					frames, last, fr = append(frames, fr), fr.id, frame{}
					if hop > 0 && len(frames)%hop == 0 {
						return errors.New("the client hung up")
					}
				}
			}
		})
	})
	return frames
}

// attempts counts those that a stream tells of.
func attempts(frames []frame) (n int) {
	for _, fr := range frames {
		var metadata struct{ Attempt int }
		if fr.event == "metadata" && json.Unmarshal([]byte(fr.data), &metadata) == nil {
			n = metadata.Attempt
		}
	}
	return n
}
