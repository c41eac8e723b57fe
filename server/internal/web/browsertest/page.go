package browsertest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// Visit says who opens the UI, and where.
type Visit struct {
	// Owner is signed in with Roles. If it is empty, nobody is.
	Owner string
	Roles []string
	// Route is a hash such as "#/studio".
	Route string
	// Language is the browser's: by default en-US.
	Language string
}

// Page is a window with cookies of its own. Its methods find an element by a CSS
// selector and a text, which is part of the element's text, value or aria-label,
// or empty for any. They wait until such an element is visible.
type Page struct {
	t   *testing.T
	ctx context.Context
	// dark and phone are the last Look.
	dark, phone bool

	mu       sync.Mutex
	problems []string
	allowed  []string
}

// Open opens the UI in a new window.
func (s *Site) Open(v Visit) *Page {
	s.t.Helper()
	p := &Page{t: s.t}
	ctx, closeWindow := chromedp.NewContext(s.browser, chromedp.WithNewBrowserContext(), chromedp.WithNewWindow(true),
		chromedp.WithListener(func(event any) { p.watch(s.URL, event) }))
	p.ctx = ctx
	must(s.t, chromedp.Do(ctx))
	s.t.Cleanup(func() {
		p.check()
		closeWindow()
	})
	language := cmp.Or(v.Language, "en-US")
	p.Send("Emulation.setUserAgentOverride", Params{"userAgent": "browsertest", "acceptLanguage": language})
	p.Send("Emulation.setFocusEmulationEnabled", Params{"enabled": true})
	// A whole browser allows this by itself, and the headless shell does not.
	p.Send("Browser.setPermission", Params{
		"permission": Params{"name": "clipboard-write"}, "setting": "granted", "browserContextId": chromedp.FromContext(ctx).BrowserContextID,
	})
	p.Look(false, false)
	if v.Owner != "" {
		p.Send("Network.setCookie", Params{"name": cookie, "value": s.Token(v.Owner, v.Roles...), "url": s.URL})
	}
	p.Do(chromedp.Navigate(s.URL + v.Route))
	return p
}

func (p *Page) watch(home string, event any) {
	var problem string
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		problem = e.ExceptionDetails.Text + " " + e.ExceptionDetails.URL
		if e.ExceptionDetails.Exception != nil {
			problem += " " + e.ExceptionDetails.Exception.Description
		}
	case *runtime.EventConsoleAPICalled:
		if e.Type == runtime.ConsoleAPICalledTypeError || e.Type == runtime.ConsoleAPICalledTypeAssert {
			problem = "console.error:"
			for _, arg := range e.Args {
				problem += " " + cmp.Or(arg.Description, string(arg.Value))
			}
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError {
			problem = e.Entry.Text + " " + e.Entry.URL
		}
	case *network.EventRequestWillBeSent:
		if url := e.Request.URL; !strings.HasPrefix(url, home) && !strings.HasPrefix(url, "data:") && !strings.HasPrefix(url, "blob:") {
			problem = "a request left the site: " + url
		}
	}
	if problem != "" {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.problems = append(p.problems, problem)
	}
}

// Allow excuses the errors and requests that contain text, such as the "status
// of 404" that the browser logs for a refusal which the test provokes.
func (p *Page) Allow(text string) { p.allowed = append(p.allowed, text) }

func (p *Page) check() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, problem := range p.problems {
		if !slices.ContainsFunc(p.allowed, func(text string) bool { return strings.Contains(problem, text) }) {
			p.t.Errorf("in the browser: %s", problem)
		}
	}
}

func run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	must(p.t, err)
	return result
}

// Do runs actions of chromedp.
func (p *Page) Do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	run(p, chromedp.Steps(actions...))
}

// Params are those of a command of the DevTools protocol.
type Params = map[string]any

// Send sends such a command.
func (p *Page) Send(method string, params Params) {
	p.t.Helper()
	p.Do(chromedp.Func(func(ctx context.Context, t *chromedp.Target) error { return t.Call(ctx, method, params, nil) }))
}

// Eval evaluates a JavaScript expression, awaits it, and decodes it into result
// unless that is nil.
func (p *Page) Eval(expression string, result any) {
	p.t.Helper()
	data := run(p, chromedp.Evaluate[string]("(async () => JSON.stringify(await ("+expression+") ?? null))()", chromedp.EvalAwaitPromise))
	if result != nil {
		must(p.t, json.Unmarshal([]byte(data), result))
	}
}

// Until waits for a JavaScript expression to be truthy, also across a navigation.
func (p *Page) Until(expression string) {
	p.t.Helper()
	p.until(expression, expression)
}

func (p *Page) until(expression, what string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience/2)
	defer cancel()
	poll := time.NewTicker(25 * time.Millisecond)
	defer poll.Stop()
	for ; ctx.Err() == nil; <-poll.C {
		if holds, err := chromedp.Run(ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); err == nil && holds {
			return
		}
	}
	var shown string
	p.Eval("document.body.innerText.slice(0, 3000)", &shown)
	p.t.Fatalf("waited in vain for %s; the page shows:\n%s", what, shown)
}

// matches returns the JavaScript for the list of visible elements that match.
func matches(selector, text string) string {
	args, _ := json.Marshal([]string{selector, text}) // strings can be encoded
	return fmt.Sprintf(`((selector, text) => [...document.querySelectorAll(selector)].filter((e) => e.checkVisibility({visibilityProperty: true}) &&
		[e.textContent, e.value, e.ariaLabel].some((s) => typeof s === "string" && s.includes(text))))(...%s)`, args)
}

// Wait waits for an element.
func (p *Page) Wait(selector, text string) {
	p.t.Helper()
	p.until(matches(selector, text)+".length", fmt.Sprintf("%s with %q", selector, text))
}

// WaitGone waits until there is no such element.
func (p *Page) WaitGone(selector, text string) {
	p.t.Helper()
	p.until("!"+matches(selector, text)+".length", fmt.Sprintf("%s with %q to go", selector, text))
}

// Texts returns the text of each visible element that matches now.
func (p *Page) Texts(selector string) (texts []string) {
	p.t.Helper()
	p.Eval(matches(selector, "")+".map((e) => e.textContent)", &texts)
	return texts
}

// Point moves the mouse onto the first such element that is enabled and not
// covered. Like a hand, it follows the element until it has arrived.
func (p *Page) Point(selector, text string) {
	p.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		p.until(matches(selector, text)+`.some((e) => {
			e.scrollIntoView({block: "nearest", inline: "nearest"});
			const box = e.getBoundingClientRect();
			const at = [box.x + box.width / 2, box.y + box.height / 2];
			window.aim = {e, at, arrived: () => e.contains(document.elementFromPoint(...at))};
			return !e.disabled && aim.arrived();
		})`, fmt.Sprintf("%s with %q to be clickable", selector, text))
		var at [2]float64
		p.Eval("aim.at", &at)
		p.Send("Input.dispatchMouseEvent", Params{"type": "mouseMoved", "x": at[0], "y": at[1]})
		var arrived bool
		p.Eval("aim.arrived()", &arrived)
		if arrived {
			return
		}
	}
	p.t.Fatalf("%s with %q keeps moving", selector, text)
}

// ClickThere clicks once where Point has left the mouse. The test fails if the
// element has moved or been replaced since.
func (p *Page) ClickThere() {
	p.t.Helper()
	var at [2]float64
	p.Eval(`(aim.missed = true, addEventListener("click", (event) => {
		aim.missed = !aim.e.contains(event.target);
	}, {capture: true, once: true}), aim.at)`, &at)
	p.Do(chromedp.MouseClickXY(at[0], at[1]))
	// This fails if the click has left the page, which shows that it hit.
	missed, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string](`window.aim?.missed ? aim.e.outerHTML.slice(0, 300) : ""`))
	if missed != "" {
		p.t.Fatalf("a click missed what was under the pointer: %s", missed)
	}
}

// Click is Point and then ClickThere.
func (p *Page) Click(selector, text string) {
	p.t.Helper()
	p.Point(selector, text)
	p.ClickThere()
}

// Fill replaces the text of a field.
func (p *Page) Fill(selector, value string) {
	p.t.Helper()
	p.Click(selector, "")
	p.Eval("document.activeElement.select()", nil)
	p.Send("Input.insertText", Params{"text": value})
}

// Press types keys, such as kb.Enter, where the focus is.
func (p *Page) Press(keys string) {
	p.t.Helper()
	p.Do(chromedp.KeyEvent(keys))
}

// Go changes the route to a hash.
func (p *Page) Go(route string) {
	p.t.Helper()
	p.Eval(fmt.Sprintf("void (location.hash = %q)", route), nil)
}

// Reload loads the page again.
func (p *Page) Reload() {
	p.t.Helper()
	p.Do(chromedp.Reload())
}

// Look sets the theme and the window's size.
func (p *Page) Look(dark, phone bool) {
	p.t.Helper()
	p.dark, p.phone = dark, phone
	scheme, width, height := "light", 1280, 800
	if dark {
		scheme = "dark"
	}
	if phone {
		width, height = 390, 780
	}
	p.Send("Emulation.setDeviceMetricsOverride", Params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": phone})
	p.Send("Emulation.setEmulatedMedia", Params{"features": []Params{
		{"name": "prefers-color-scheme", "value": scheme}, {"name": "prefers-reduced-motion", "value": "reduce"},
	}})
}

// Screenshots saves NAME-light.png, NAME-dark.png and NAME-phone.png in the folder
// $WEFT_SCREENSHOTS, if that is set. With $WEFT_AUDIT it is also an [Page.Audit].
func (p *Page) Screenshots(name string) {
	p.t.Helper()
	if os.Getenv("WEFT_AUDIT") != "" {
		p.Audit(name)
	}
	dir := os.Getenv("WEFT_SCREENSHOTS")
	if dir == "" {
		return
	}
	must(p.t, os.MkdirAll(dir, 0o750))
	defer p.Look(p.dark, p.phone)
	for _, look := range []string{"phone", "dark", "light"} {
		p.Look(look == "dark", look == "phone")
		p.Eval("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))", nil)
		png := run(p, chromedp.CaptureScreenshot())
		must(p.t, os.WriteFile(filepath.Join(dir, name+"-"+look+".png"), png, 0o600))
	}
}
