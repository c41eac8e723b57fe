package agent_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/agent"
	"github.com/weft/weft/internal/expect"
	"github.com/weft/weft/llm"
	"github.com/weft/weft/llm/llmtest"
	"github.com/weft/weft/tool"
)

// strict is a provider with a filter, a window and no eyes. Asked to "look up X",
// its model searches for X, and to "spell X", it says X in capitals.
type strict struct {
	// refusal and overflow are how it reports them. down fails every request.
	refusal, overflow, down *llm.Error
	window                  int
	// seen is the last conversation that it answered, and summaries counts those.
	seen      string
	summaries int
}

var (
	filtered   = &llm.Error{Kind: llm.ErrRefusal, Status: 400}
	tooLong    = &llm.Error{Kind: llm.ErrContextOverflow, Status: 400}
	mysterious = &llm.Error{Kind: llm.ErrRequest, Status: 400, Message: "E1301"}
	forbidden  = &llm.Error{Kind: llm.ErrAuth, Status: 403}
	outages    = []*llm.Error{
		{Kind: llm.ErrUnavailable, Status: 503}, {Kind: llm.ErrRateLimit, Status: 429}, {Kind: llm.ErrAuth, Status: 401},
		{Kind: llm.ErrQuota, Status: 402}, {Kind: llm.ErrRequest, Status: 404}, forbidden,
	}
)

func (p *strict) model() llm.Model {
	return llm.WithPolicy(llmtest.Func(p.reply), llm.Policy{Attempts: 1})
}

func (p *strict) reply(_ context.Context, req *llm.Request) llmtest.Reply {
	text, last := show(req.Messages), req.Messages[len(req.Messages)-1]
	switch {
	case p.down != nil:
		return llmtest.Fail(p.down)
	case p.window > 0 && len(text) > p.window:
		return llmtest.Fail(p.overflow)
	case strings.Contains(text, "ZEBRA"), slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return len(m.Images) > 0 }):
		return llmtest.Fail(p.refusal)
	case req.Agent == "summary":
		p.summaries++
		return say("a summary")
	case req.Agent == "supervisor" && strings.Contains(text, "Its result"):
		return route(agent.Finish, "")
	case req.Agent == "supervisor":
		return route("w", "")
	case req.Agent == "planner":
		return plan("a w")
	case req.Agent != "probe":
		p.seen = text
	}
	if what, ok := strings.CutPrefix(last.Content, "look up "); ok {
		return call("search", fmt.Sprintf(`{"q":%q}`, what))
	}
	if what, ok := strings.CutPrefix(last.Content, "spell "); ok {
		return say(strings.ToUpper(what))
	}
	return say("ok")
}

// shout is a search whose result is its query in capitals, or a flood.
func shout() *tool.Tool {
	return tool.New("search", "", func(_ context.Context, a query) (string, error) {
		if a.Q == "everything" {
			return filler(7000), nil
		}
		return "found " + strings.ToUpper(a.Q), nil
	})
}

func tell[S any](t *testing.T, thread *weft.Thread[S], text string, images ...llm.Image) (llm.Message, error) {
	r, err := thread.Invoke(t.Context(), agent.Say(text, images...), &weft.RunOptions{Check: true})
	if err != nil {
		return llm.Message{}, err
	}
	return answerOf(t, r), nil
}

var picture = llm.Image{URL: "data:image/png;base64,AAAA"}

func TestARefusedMessageFailsOnlyItsOwnTurn(t *testing.T) {
	for _, refusal := range []*llm.Error{filtered, mysterious, forbidden} {
		p := &strict{refusal: refusal}
		thread := threadOf(loopOf(overHTTP(t, p.model())))
		expect.Must(tell(t, thread, "hello"))
		_, err := tell(t, thread, "notes for my novel: ZEBRA")
		expect.Equal(t, errors.Is(err, refusal.Kind), true)
		expect.Has(t, expect.Must(tell(t, thread, "reworded")).Content, "ok", "refused an earlier message of yours", "!ZEBRA")
		expect.Has(t, p.seen, "hello", "Left out", "reworded")

		r := run(t, thread, agent.Say("more"))
		expect.Equal(t, answerOf(t, r).Content, "ok")
		expect.Equal(t, r.Usage.Calls, 1)
		expect.Has(t, show(messagesOf(r)), "notes for my novel: ZEBRA")
		expect.Has(t, p.seen, "!The thread keeps it")
	}
}

func TestARefusedResultIsLeftOutAndTheTurnGoesOn(t *testing.T) {
	p := &strict{refusal: mysterious}
	thread := threadOf(loopOf(p.model(), shout()))
	expect.Has(t, expect.Must(tell(t, thread, "look up zebra")).Content, "a result of search")
	expect.Has(t, p.seen, `<search{"q":"zebra"}>`, "tool: [Left out")
	expect.Has(t, expect.Must(tell(t, threadOf(loopOf(p.model(), shout())), "look up zebra 新闻有什么消息")).Content, "服务商拒绝了")
}

func TestOnlyTheImageIsLeftOutAndAnotherModelGetsIt(t *testing.T) {
	p, seeing := &strict{refusal: mysterious}, always(say("a cat")).SetInfo(llm.Info{Name: "seeing"})
	model := p.model()
	thread := threadOf(expect.Must(agent.New(agent.Config{Model: model, Middleware: []agent.Middleware{{
		Model: func(ctx context.Context, call *agent.ModelRequest, next agent.ModelHandler) (*llm.Response, error) {
			call.Model = model
			return next(ctx, call)
		},
	}}})))
	_, err := tell(t, thread, "what is this?", picture)
	expect.Equal(t, errors.Is(err, llm.ErrRequest), true)
	expect.Has(t, expect.Must(tell(t, thread, "never mind")).Content, "an image")
	expect.Has(t, p.seen, "what is this?")
	model = seeing
	expect.Must(tell(t, thread, "and now?"))
	expect.Equal(t, len(seeing.Requests()[0].Messages[0].Images), 1)
}

func TestAPasteLargerThanTheWindowFailsOnlyItsOwnTurn(t *testing.T) {
	for _, overflow := range []*llm.Error{tooLong, mysterious} {
		p := &strict{overflow: overflow, window: 30000}
		thread := threadOf(loopOf(p.model()))
		expect.Must(tell(t, thread, "hello"))
		_, err := tell(t, thread, filler(12000))
		expect.Equal(t, errors.Is(err, overflow.Kind), true)
		expect.Must(tell(t, thread, "never mind"))
		expect.Has(t, p.seen, "user: hello", "!abc")
		expect.Equal(t, p.summaries, 0)
	}
}

func TestALoopWithoutASummaryCompactsHoweverAnOverflowIsWorded(t *testing.T) {
	zhipu := &llm.Error{Kind: llm.ErrRequest, Status: 400, Message: "Prompt exceeds max length"}
	for _, overflow := range []*llm.Error{tooLong, zhipu, mysterious} {
		p := &strict{overflow: overflow, window: 20000}
		thread := threadOf(loopOf(overHTTP(t, p.model())))
		for range 6 {
			expect.Equal(t, expect.Must(tell(t, thread, filler(1750))).Content, "ok")
		}
		expect.Has(t, p.seen, "A summary", "!Left out")
	}
}

func TestProbesAndSummariesHoldNothingThatMiddlewareMasks(t *testing.T) {
	model := llmtest.Func((&strict{refusal: mysterious, overflow: mysterious, window: 2500}).reply)
	mask := agent.Middleware{Model: func(ctx context.Context, call *agent.ModelRequest, next agent.ModelHandler) (*llm.Response, error) {
		for i := range call.Messages {
			call.Messages[i].Content = strings.ReplaceAll(call.Messages[i].Content, "555-1234", "[phone]")
		}
		return next(ctx, call)
	}}
	thread := threadOf(expect.Must(agent.New(agent.Config{Model: model, Middleware: []agent.Middleware{agent.Summary(nil), mask}})))
	for _, text := range []string{"ZEBRA", "hi", filler(400), filler(400), "bye"} {
		_, _ = tell(t, thread, "555-1234 "+text)
	}
	agents := map[string]bool{}
	for _, req := range model.Requests() {
		agents[req.Agent] = true
		expect.Has(t, show(req.Messages), "!555")
	}
	expect.Equal(t, fmt.Sprint(agents), "map[:true probe:true summary:true]")
}

func TestAFilterOnTheReplyDoesNotEndTheThread(t *testing.T) {
	model := llmtest.Func(func(_ context.Context, req *llm.Request) llmtest.Reply {
		if req.MaxTokens == 0 && strings.Contains(show(req.Messages), "a nasty story") {
			return llmtest.Fail(llm.ErrRefusal)
		}
		return say("ok")
	})
	thread := threadOf(loopOf(model))
	expect.Must(tell(t, thread, "hello"))
	_, err := tell(t, thread, "tell a nasty story")
	expect.Equal(t, errors.Is(err, llm.ErrRefusal), true)
	expect.Has(t, expect.Must(tell(t, thread, "never mind")).Content, "an earlier message")
}

func TestARefusalThatPassesLeavesNothingOut(t *testing.T) {
	p, once := &strict{down: outages[0]}, true
	thread := threadOf(loopOf(llm.WithPolicy(llmtest.Func(func(ctx context.Context, req *llm.Request) llmtest.Reply {
		if once && p.down == nil {
			once = false
			return llmtest.Fail(mysterious)
		}
		return p.reply(ctx, req)
	}), llm.Policy{Attempts: 1})))
	_, _ = tell(t, thread, "first")
	p.down = nil
	expect.Equal(t, expect.Must(tell(t, thread, "second")).Content, "ok")
	expect.Has(t, p.seen, "first")
}

func TestATeamOutlivesARefusedMessage(t *testing.T) {
	for _, kind := range []string{"supervisor", "planner"} {
		for name, poison := range map[string]string{"short": "ZEBRA", "seen only by workers": filler(400) + "ZEBRA" + filler(400)} {
			t.Run(kind+"/"+name, func(t *testing.T) {
				p := &strict{refusal: mysterious}
				workers := []agent.Worker{workerOf("w", p.model())}
				app := expect.Must(agent.NewSupervisor(agent.SupervisorConfig{Model: p.model(), Workers: workers})).Untyped()
				if kind == "planner" {
					app = expect.Must(agent.NewPlanner(agent.PlannerConfig{Model: p.model(), Workers: workers})).Untyped()
				}
				thread := threadOf(app)
				expect.Must(tell(t, thread, "hello"))
				_, err := tell(t, thread, poison)
				expect.Equal(t, errors.Is(err, llm.ErrRequest), true)
				expect.Has(t, expect.Must(tell(t, thread, "never mind")).Content, "an earlier message of yours")
				expect.Has(t, p.seen, "user: hello")
				expect.Has(t, expect.Must(tell(t, thread, "more")).Content, "!refused")
			})
		}
	}
}

func TestAWorkersBriefShrinksToItsWindow(t *testing.T) {
	p := &strict{overflow: mysterious, window: 5000}
	thread := threadOf(expect.Must(agent.NewSupervisor(agent.SupervisorConfig{Model: p.model(), Workers: []agent.Worker{workerOf("w", p.model())}})))
	for range 6 {
		expect.Equal(t, expect.Must(tell(t, thread, filler(300))).Content, "ok")
	}
}

func TestAfterAnyMixOfFailuresAHarmlessMessageSucceeds(t *testing.T) {
	checked := 0
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		pick := func(from ...*llm.Error) *llm.Error { return from[random.IntN(len(from))] }
		p := &strict{refusal: pick(filtered, mysterious, forbidden), overflow: pick(tooLong, mysterious), window: 20000}
		thread := threadOf(loopOf(p.model(), shout()))
		var harmless, did []string
		for turn := range 12 {
			label := fmt.Sprintf("m%d;", turn)
			text, fine, images := label, true, []llm.Image(nil)
			switch random.IntN(12) {
			case 0:
				text, fine = label+"ZEBRA", false
			case 1:
				text, fine = label+filler(6000), false
			case 2:
				images = []llm.Image{picture}
			case 3:
				text = "look up zebra " + label
			case 4:
				text = "spell zebra " + label
			case 5:
				text = "look up everything"
			case 6:
				text += filler(1700 + random.IntN(3)*1000)
			case 7, 8:
				p.down = pick(outages...)
			}
			did = append(did, fmt.Sprintf("%.20s %d %v", text, len(images), p.down))
			_, err := tell(t, thread, text, images...)
			if fine {
				harmless = append(harmless, text)
			}
			if succeeds := fine && images == nil && p.down == nil; succeeds != (err == nil) {
				t.Fatalf("seed %d: after %q: %v", seed, did, err)
			}
			p.down = nil
			if err != nil || p.summaries > 0 {
				continue
			}
			checked++
			for _, text := range harmless {
				if !strings.Contains(p.seen, text) {
					t.Fatalf("seed %d: after %q the model lacks %.20q", seed, did, text)
				}
			}
		}
		state := expect.Must(thread.State(t.Context()))
		expect.Has(t, show(state.Values.Messages), append(harmless, "!Left out")...)
	}
	expect.Equal(t, checked > 120, true)
}
