package server

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/weft/weft/internal/database"
	"github.com/weft/weft/server/internal/httpx"
	"github.com/weft/weft/store/postgres"
)

// secret is in all that the first owner has.
const secret = "alices-secret"

// ids holds an id for each name that a request can carry one under.
type ids map[string]string

// fill puts values in the place of their names, the longest name first.
func fill(text string, values map[string]string) string {
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(values), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, name, values[name])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// furnish gives an owner one of everything, with mark in it, and a run that waits.
func furnish(s *site, owner, mark string) ids {
	v, about := s.as(owner, "developer"), `"metadata": {"note": "`+mark+`"}`
	own := ids{"thread_id": v.post("/threads", "{"+about+"}").at("thread_id"), "namespace": uuid.NewString(), "key": uuid.NewString()}
	thread := "/threads/" + own["thread_id"]
	own["assistant_id"] = v.post("/assistants", `{"graph_id": "shop", `+about+`}`).is(200).at("assistant_id")
	own["agent"], own["said"] = own["assistant_id"], uuid.NewString()
	own["task_id"] = v.sendTask(mark, `"contextId": "`+own["thread_id"]+`"`).at("result.task.id")
	v.complete(turns(own["said"]), `"user": "`+own["said"]+`"`).is(200)
	own["name"] = uuid.NewString()
	v.do("PUT "+thread+"/files/"+own["name"], mark).is(200)
	own["sha256"] = fmt.Sprintf("%x", sha256.Sum256([]byte(mark)))
	own["interrupt_id"] = v.chat(own["thread_id"], "refund 5").at("interrupts.0.id")
	rated := v.post(thread+"/feedback", `{"score": 1, "comment": "`+mark+`", "share": true}`).is(200)
	own["owner"], own["feedback_id"], own["message_id"] = owner, rated.at("feedback_id"), rated.at("message_id")
	own["checkpoint_id"] = v.get(thread + "/state").at("checkpoint.checkpoint_id")
	own["run_id"] = v.post(thread+"/runs", saying(mark, about, `"after_seconds": 9999`)).is(200).at("run_id")
	own["cron_id"] = v.post(thread+"/runs/crons", saying(mark, `"schedule": "@yearly"`)).is(200).at("cron_id")
	own["span_id"] = spanID.FindStringSubmatch(v.get(thread + "/trace").is(200).body)[1]
	approvals := strings.Split(s.as("boss", "manager").get("/approvals?limit=1000").at("*.approval_id"), "|")
	own["approval_id"] = approvals[len(approvals)-1]
	v.do("PUT /store/items", fmt.Sprintf(`{"namespace": [%q], "key": %q, "value": {"note": %q}}`, own["namespace"], own["key"], mark)).is(204)
	own["evaluation_id"], own["trial_id"] = evaluate(s, owner, mark)
	v.get("/ui/evaluations/"+own["evaluation_id"]).is(200, mark)
	v.get("/ui/trials/" + own["trial_id"] + "/trace").is(200)
	return own
}

var spanID = regexp.MustCompile(`"children":\[\{[^{]*?"id":"([^"]+)"`)

// unknown returns ids of the same shapes, that nobody has.
func (own ids) unknown() ids {
	other := ids{}
	for name, id := range own {
		other[name] = uuid.NewString()
		if len(id) == 32 {
			other[name] = strings.ReplaceAll(other[name], "-", "")
		}
	}
	other["task_id"] = other["run_id"] + "." + base64.RawURLEncoding.EncodeToString([]byte(other["thread_id"]))
	other["span_id"] = own["span_id"] // it only has a meaning within its thread
	return other
}

// slots says how each key of a body or a query carries an id, as JSON in which
// <name> stands for one.
var slots = map[string]string{
	"thread_id": `"<thread_id>"`, "session_id": `"<thread_id>"`, "thread_ids": `["<thread_id>"]`, "ids": `["<thread_id>"]`,
	"assistant_id": `"<assistant_id>"`, "agent": `"<assistant_id>"`, "graph_id": `"<assistant_id>"`, "run_ids": `["<run_id>"]`,
	"checkpoint_id": `"<checkpoint_id>"`, "before": `"<checkpoint_id>"`, "interrupt_id": `"<interrupt_id>"`,
	"model":      `"<assistant_id>"`,
	"message_id": `"<message_id>"`, "run_id": `"<run_id>"`, "owner": `"<owner>"`,
	"checkpoint": `{"thread_id": "<thread_id>", "checkpoint_id": "<checkpoint_id>"}`,
	"config":     `{"configurable": {"thread_id": "<thread_id>", "checkpoint_id": "<checkpoint_id>", "run_id": "<run_id>", "langgraph_auth_user_id": "alice"}}`,
	"metadata":   `{"owner": "alice", "thread_id": "<thread_id>", "assistant_id": "<assistant_id>"}`,
	"files":      `["<name>"]`, "sha256": `"<sha256>"`,
	"command":   `{"resume": {"<interrupt_id>": ` + approve + `}}`,
	"namespace": `["<namespace>"]`, "namespace_prefix": `["<namespace>"]`, "prefix": `["<namespace>"]`, "suffix": `["<namespace>"]`, "key": `"<key>"`,
}

// basics make a body valid, so that a request gets as far as its ids.
var basics = map[string]string{
	"assistant_id": `"shop"`, "graph_id": `"shop"`, "session_id": `"<thread_id>"`, "user_message": `"hi"`, "schedule": `"@yearly"`, "version": "1",
	"input": `{"messages": [{"role": "user", "content": "hi"}]}`, "decisions": `[{"type": "approve"}]`, "channels": `["values", "messages", "lifecycle"]`,
	"namespace": `["n"]`, "key": `"k"`, "value": `{}`, "id": "1", "method": `"state.get"`,
	"model": `"shop"`, "messages": turns("hi"), "jsonrpc": `"2.0"`, "score": "1",
}

// keysOf returns the JSON keys of a route's body.
func keysOf(r httpx.Route) (keys []string) {
	t := reflect.TypeOf(r.Body)
	if t != nil && t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t == nil || t.Kind() != reflect.Struct {
		return nil
	}
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

// bodyOf returns a route's basic body, with changes.
func bodyOf(r httpx.Route, changes map[string]string) string {
	if r.Body == nil {
		return ""
	}
	body := map[string]json.RawMessage{}
	for _, key := range keysOf(r) {
		if basics[key] != "" && (key != "assistant_id" || reflect.TypeOf(r.Body).Name() != "assistantBody") {
			body[key] = json.RawMessage(basics[key])
		}
	}
	for key, value := range changes {
		body[key] = json.RawMessage(value)
	}
	text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(must(json.Marshal(body))))
	if reflect.TypeOf(r.Body).Kind() == reflect.Slice {
		return "[" + text + "]"
	}
	return text
}

// probe is a request with <name> for an id that is not the sender's, and {name}
// for one that is.
type probe struct{ route, body string }

// probesOf returns a route's requests: with every mix of own and foreign ids in
// the path, and a foreign one in each place of the query and the body.
func probesOf(t *testing.T, r httpx.Route, known ids) (probes []probe) {
	bodies, queries := []string{bodyOf(r, nil)}, []string{""}
	for _, key := range keysOf(r) {
		if slots[key] != "" {
			bodies = append(bodies, bodyOf(r, map[string]string{key: slots[key]}))
		} else if strings.HasSuffix(key, "_id") || strings.HasSuffix(key, "_ids") {
			t.Errorf("%s: add %s to the slots", r.Pattern, key)
		}
	}
	var bodyType string
	if r.Body != nil {
		bodyType = reflect.TypeOf(r.Body).Name()
	}
	switch bodyType {
	case "itemBody":
		bodies = append(bodies, bodyOf(r, map[string]string{"namespace": slots["namespace"], "key": slots["key"]}))
	case "chatBody":
		bodies = append(bodies, `{"session_id": "{thread_id}", "interrupt_id": "<interrupt_id>", "answer": `+approve+`}`,
			`{"session_id": "<thread_id>", "answer": `+approve+`}`)
	case "completionBody":
		bodies = append(bodies, bodyOf(r, map[string]string{"messages": turns("<said>", "re: <said>", "hi"), "user": `"<said>"`}))
	case "mcpBody":
		bodies = append(bodies, mcpProbes...)
	case "a2aBody":
		bodies = append(bodies, a2aProbes...)
	case "commandBody":
		for _, method := range []string{"run.start", "input.respond"} {
			bodies = append(bodies, bodyOf(r, map[string]string{
				"method": `"` + method + `"`, "params": `{"assistant_id": "<assistant_id>", "interrupt_id": "<interrupt_id>", "response": 1, "config": ` + slots["config"] + `}`,
			}))
		}
	}
	query := ""
	for name := range strings.FieldsSeq(r.Query) {
		if slots[name] != "" {
			query += "&" + name + "=" + strings.Trim(slots[name], `["]`)
		} else if strings.HasSuffix(name, "_id") {
			t.Errorf("%s: add %s to the slots", r.Pattern, name)
		}
	}
	if query != "" {
		queries = append(queries, "?"+query[1:])
	}
	paths := []string{pathOf(r)}
	for _, name := range r.PathParameters() {
		if known[name] == "" && r.Traits&httpx.Public == 0 {
			t.Errorf("%s: have furnish make a %s", r.Pattern, name)
		}
		for _, path := range slices.Clone(paths) {
			paths = append(paths, strings.Replace(path, "{"+name+"}", "<"+name+">", 1))
		}
	}
	if slices.Contains(r.PathParameters(), "agent") { // Everybody has this one, and tasks are made with it.
		paths = append(paths, strings.Replace(paths[0], "{agent}", "shop", 1))
	}
	for _, path := range paths {
		for _, query := range queries {
			for _, body := range bodies {
				// A route that takes no id at all is still tried, for what it lists.
				if strings.Contains(path+query+body, "<") || len(paths) == 1 {
					probes = append(probes, probe{path + query, body})
				}
			}
		}
	}
	return probes
}

// In JSON-RPC the ids stand in params, so these name each place that takes one.
var (
	mcpProbes = []string{
		rpc("tools/list", `{}`),
		rpc("tools/call", `{"name": "shop", "arguments": {"message": "hi", "session_id": "<thread_id>"}}`),
		rpc("tools/call", `{"name": "<assistant_id>", "arguments": {"message": "hi"}}`),
		rpc("tools/call", mcpRetry("<thread_id>", `{}`)),
		rpc("tools/call", mcpRetry("<thread_id>", `{"approval-<interrupt_id>": `+approvedForm+`}`)),
		rpc("tools/call", mcpRetry("{thread_id}", `{"approval-<interrupt_id>": `+approvedForm+`}`)),
		mcpResponse("shop", "<thread_id>", "<interrupt_id>"),
		mcpResponse("shop", "{thread_id}", "<interrupt_id>"),
		mcpResponse("<assistant_id>", "{thread_id}", "{interrupt_id}"),
	}
	a2aProbes = []string{
		rpc("GetTask", `{"id": "<task_id>"}`),
		rpc("CancelTask", `{"id": "<task_id>"}`),
		rpc("SubscribeToTask", `{"id": "<task_id>"}`),
		rpc("ListTasks", `{"contextId": "<thread_id>", "includeArtifacts": true}`),
		rpc("ListTasks", `{"pageToken": "<task_id>"}`),
		rpc("ListTasks", `{"tenant": "<thread_id>", "includeArtifacts": true}`),
		rpc("SendMessage", a2aMessage("m", `{"text": "hi"}`, `"contextId": "<thread_id>"`, `"referenceTaskIds": ["<task_id>"]`)),
		rpc("SendMessage", a2aMessage("m", `{"data": `+approve+`}`, `"taskId": "<task_id>"`)),
		rpc("SendMessage", a2aMessage("m", `{"data": `+approve+`}`, `"taskId": "{task_id}"`, `"contextId": "<thread_id>"`)),
		rpc("SendStreamingMessage", a2aMessage("m", `{"data": `+approve+`}`, `"taskId": "<task_id>"`)),
	}
)

func pathOf(r httpx.Route) string {
	return strings.NewReplacer("{$}", "", "...}", "}").Replace(r.Pattern)
}

// impatient is a client that leaves a stream once it has been sent what there is.
type impatient struct {
	*httptest.ResponseRecorder
	leave context.CancelFunc
}

func (w impatient) Flush() { w.leave() }

// direct serves a request without a connection. Unless patient, it does not wait.
func (v visitor) direct(route, body string, patient bool) answer {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	method, path, _ := strings.Cut(route, " ")
	req := httptest.NewRequestWithContext(ctx, method, path, strings.NewReader(body))
	req.Header = v.header.Clone()
	if path == "/mcp" {
		req.Header = v.speakingMCP().header
	}
	w := impatient{httptest.NewRecorder(), cancel}
	if patient {
		w.leave = func() {}
	}
	v.api.ServeHTTP(w, req)
	return answer{v.t, route + " " + body, w.Code, w.Header(), w.Body.String()}
}

// varying matches what differs between any two answers: ids, times and counters.
var varying = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}(\.[\w-]{48})?|[0-9a-f]{32}|\d{4}-\d\d-\d\dT[\d:.]+Z|\d{10,}|"(id|tool_call_id)":"[^"]*"|\d{8}-\d{6}-\w{4}|"time_ms":\d+|: heartbeat|bob\d+|\n`)

// rowsOf returns all that any table holds of an owner's.
func rowsOf(s *site, owner string) string {
	db, _ := database.Of(s.cfg.Store)
	read := func(query string, args ...any) (lines []string) {
		must(0, db.Read(s.t.Context(), func(c database.Conn) error {
			return c.Each(query, args, func(r database.Row) error {
				lines = append(lines, "")
				return r.Scan(&lines[len(lines)-1])
			})
		}))
		slices.Sort(lines)
		return lines
	}
	// Each row of these is a query for a table's rows, as text.
	tables := `SELECT 'SELECT ' || group_concat('quote(' || c.name || ')', ' || ') || ' FROM ' || t.name
		FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.name HAVING max(c.name = 'owner')`
	if _, ok := s.cfg.Store.(*postgres.DB); ok {
		tables = `SELECT 'SELECT t::text FROM ' || table_name || ' t' FROM information_schema.columns WHERE table_schema = current_schema AND column_name = 'owner'`
	}
	var all []string
	for _, table := range read(tables) {
		all = append(all, read(table+` WHERE owner = $1`, owner)...)
	}
	return strings.Join(all, "\n")
}

func TestAnotherOwnersIDsAreLikeUnknownOnes(t *testing.T) {
	for name, roles := range map[string][]string{"ordinary": nil, "developer": {"developer", "operator"}, "ordinary on Postgres": nil, "developer on Postgres": {"developer"}} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() {
				t.Skip("it sends one request at a time")
			}
			s := newSite(t, func(c *Config) {
				if strings.HasSuffix(name, "Postgres") {
					c.Store = openPostgres(t)
				}
			})
			alices := furnish(s, "alice", secret)
			nobodys, before := alices.unknown(), rowsOf(s, "alice")
			if !strings.Contains(before, secret) {
				t.Fatalf("the first owner's rows were not found: %s", before)
			}
			export := s.as("alice", "developer").get("/threads/"+alices["thread_id"]+"/export").is(200, secret)
			// Two owners send the same requests, one with Alice's ids and one with nobody's.
			type sender struct {
				visitor
				values map[string]string
			}
			var pair [2]sender
			owners, sent := 0, 0
			for _, r := range new(Server).routes() {
				forOperators := strings.Contains(r.Pattern, " /operator/")
				if forOperators && slices.Contains(roles, "operator") { // The role gives nothing on any other route.
					continue
				}
				for _, p := range probesOf(t, r, alices) {
					// A write may have made one of the foreign ids the sender's own.
					if pair[0].values == nil {
						for side, foreign := range []ids{alices, nobodys} {
							owners++
							owner := fmt.Sprint("bob", owners)
							pair[side] = sender{s.as(owner, roles...), map[string]string{}}
							for name, id := range furnish(s, owner, "bobs") {
								pair[side].values["{"+name+"}"], pair[side].values["<"+name+">"] = id, foreign[name]
							}
						}
					}
					var got [2]answer
					for side, bob := range pair {
						endless := r.Traits&httpx.Streams != 0 && (strings.HasPrefix(r.Pattern, "GET") || strings.HasSuffix(r.Pattern, "/events"))
						got[side] = bob.direct(fill(p.route, bob.values), fill(p.body, bob.values), !endless && !strings.HasSuffix(r.Pattern, "/join")).lacks(secret)
						if run := got[side].header.Get("Content-Location"); run != "" {
							bob.ended(run)
						}
					}
					sent++
					if forOperators {
						got[0].is(http.StatusForbidden)
					}
					if got[0].status >= 500 || got[0].status != got[1].status {
						got[0].failf("unknown ids give %d %s", got[1].status, got[1].body)
					}
					if r.Pattern != "GET /metrics" && varying.ReplaceAllString(got[0].body, "") != varying.ReplaceAllString(got[1].body, "") {
						got[0].failf("unknown ids give %s", got[1].body)
					}
					makesThread := r.Traits&httpx.Bytes != 0 && strings.HasPrefix(r.Pattern, "PUT")
					if strings.Contains(p.route, "<thread_id>") && r.Traits&httpx.Streams == 0 && r.Body == nil && !makesThread {
						got[0].is(http.StatusNotFound)
					}
					if got[0].status < 300 && !strings.HasPrefix(r.Pattern, "GET") && !onlyReads.MatchString(r.Pattern) {
						pair[0].values = nil
					}
				}
				if after := rowsOf(s, "alice"); after != before {
					t.Fatalf("%s changed the first owner's rows from\n%s\nto\n%s", r.Pattern, before, after)
				}
			}
			if again := s.as("alice", "developer").get("/threads/" + alices["thread_id"] + "/export"); again.body != export.body {
				again.failf("the log was %s", export.body)
			}
			s.wantRefunded(0)
			t.Logf("%d pairs of requests on %d routes, by %d owners", sent, len(new(Server).routes()), owners)
		})
	}
}

var onlyReads = regexp.MustCompile(`/(search|count|versions|history|checkpoint|namespaces|events)$`)

func TestAFiltersKeyIsOnlyAKey(t *testing.T) {
	alice := newSite(t).as("alice")
	for i, key := range []string{`it's`, `it`, `a.b`, `$.a`, `x') OR 1=1 --`, `\"`} {
		alice.post("/threads", fmt.Sprintf(`{"metadata": {"%s": 1, "n": %d}}`, key, i)).is(200)
		alice.do("PUT /store/items", fmt.Sprintf(`{"namespace": ["n"], "key": "%d", "value": {"%s": 1}}`, i, key)).is(204)
		defer func() {
			alice.post("/threads/search", `{"metadata": {"`+key+`": 1}}`).has("*.metadata.n", fmt.Sprint(i))
			if found := alice.post("/store/items/search", `{"filter": {"`+key+`": 1}}`); found.status != 422 {
				found.has("items.*.key", fmt.Sprint(i))
			}
		}()
	}
}

// FuzzRequest sends any body and query to any route, of an owner who has one of everything.
func FuzzRequest(f *testing.F) {
	table := new(Server).routes()
	for i, r := range table {
		f.Add(uint8(i), true, "limit=1&from=x&before=%00&namespace=%ff&key=", bodyOf(r, nil))
		for _, body := range map[string][]string{"POST /mcp": mcpProbes, "POST /a2a/{agent}": a2aProbes}[r.Pattern] {
			f.Add(uint8(i), false, "", body)
		}
		for _, odd := range []string{`null`, `-1e999`, `"\ud800\u0000"`, `[null]`, `{"a": 1, "a": {"$gt": []}}`, `"9999-12-31T23:59:59-24:00"`} {
			for _, key := range keysOf(r) {
				if !testing.Short() {
					f.Add(uint8(i), len(key)%2 == 0, "", bodyOf(r, map[string]string{key: odd}))
				}
			}
		}
	}
	s := openSite(f)
	values := map[string]string{}
	for name, id := range furnish(s, "alice", "hi") {
		values["{"+name+"}"], values["<"+name+">"] = id, id
	}
	values["{agent}"], values["{owner}"] = "shop", "bob"
	f.Fuzz(func(t *testing.T, n uint8, developer bool, query, body string) {
		r := table[int(n)%len(table)]
		// A webhook would call an address, and the others would leave nothing to test.
		if lower := strings.ToLower(body); strings.Contains(lower, "http") || strings.Contains(lower, `\u00`) && strings.Contains(lower, "/") ||
			strings.HasPrefix(r.Pattern, "DELETE") && r.Body == nil || strings.ContainsFunc(query, func(c rune) bool { return c <= ' ' || c > '~' }) {
			return
		}
		s.t = t
		v := s.as("alice")
		if developer {
			v = s.as("alice", "developer", "operator")
		}
		got := v.direct(fill(pathOf(r), values)+"?"+query, fill(body, values), false)
		s.t = f
		if got.status == http.StatusInternalServerError {
			got.failf("want a refusal")
		}
	})
}
