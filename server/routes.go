package server

import (
	"errors"
	"net/http"
	"regexp"
	"strings"

	"github.com/weft/weft/internal/runs"
	"github.com/weft/weft/server/auth"
	"github.com/weft/weft/store"
)

// route is one row of the API. The mux, the OpenAPI document and the test of
// isolation between owners are all made from the table of them.
type route struct {
	// pattern is a method and a path, as http.ServeMux takes them.
	pattern string
	traits  traits
	handle  func(*request) (any, error)
	// body is a value of the type that the body is decoded into, or nil.
	body any
	// query names the query's parameters, with spaces between them.
	query   string
	summary string
}

// traits say who may use a route, and how it answers.
type traits uint

const (
	// user is any verified user. public needs no token, and developer that role.
	user   traits = 0
	public traits = 1 << iota
	developer
	// waits and streams hold the request open, and count as an open stream.
	waits
	streams
	// empty answers 204.
	empty
)

func routes() []route {
	type q = request
	const thread, run, assistant = "/threads/{thread_id}", "/threads/{thread_id}/runs/{run_id}", "/assistants/{assistant_id}"
	return []route{
		{"GET /ok", public, (*q).ok, nil, "", "Check that the process is up"},
		{"GET /ready", public, (*q).ready, nil, "", "Check that the server can take runs"},
		{"GET /info", public, (*q).info, nil, "", "Describe the server"},
		{"GET /openapi.json", public, (*q).openAPI, nil, "", "Get this document"},
		{"GET /metrics", developer, (*q).scrape, nil, "", "Get Prometheus metrics"},
		{"GET /me", user, (*q).me, nil, "", "Show who the token says you are"},
		{"GET /usage", user, (*q).usage, nil, "from to", "List your spending by day, agent and model"},
		{"POST /chat", waits, (*q).chat, chatBody{}, "", "Send a message or an answer, and get the reply"},
		{"GET /approvals", user, (*q).listApprovals, nil, "status limit offset", "List others' requests that need one of your roles"},
		{"POST /approvals/{approval_id}", user, (*q).decide, decisionBody{}, "", "Decide such a request"},

		{"POST /assistants", user, (*q).createAssistant, assistantBody{}, "", "Create an assistant"},
		{"POST /assistants/search", user, (*q).searchAssistants, assistantSearch{}, "", "Search assistants"},
		{"POST /assistants/count", user, (*q).countAssistants, assistantSearch{}, "", "Count assistants"},
		{"GET " + assistant, user, (*q).getAssistant, nil, "", "Get an assistant"},
		{"PATCH " + assistant, user, (*q).patchAssistant, assistantBody{}, "", "Add a version to an assistant"},
		{"DELETE " + assistant, empty, (*q).deleteAssistant, nil, "delete_threads", "Delete an assistant and its crons"},
		{"POST " + assistant + "/versions", user, (*q).listVersions, versionSearch{}, "", "List an assistant's versions"},
		{"POST " + assistant + "/latest", user, (*q).setVersion, versionBody{}, "", "Make a version the current one"},
		{"GET " + assistant + "/graph", user, (*q).drawGraph, nil, "xray", "Get the nodes and edges"},
		{"GET " + assistant + "/schemas", user, (*q).schemas, nil, "", "Get the JSON Schemas"},
		{"GET " + assistant + "/subgraphs", user, (*q).subgraphs, nil, "recurse", "Get the schemas of the subgraphs"},
		{"GET " + assistant + "/subgraphs/{namespace}", user, (*q).subgraphs, nil, "recurse", "Get the schemas of one subgraph"},
		{"GET " + assistant + "/drawing", user, (*q).getDrawing, nil, "closed", "Get the graph as SVG, for Studio (developers)"},

		{"POST /threads", user, (*q).createThread, threadBody{}, "", "Create a thread"},
		{"POST /threads/search", user, (*q).searchThreads, threadSearch{}, "", "Search threads"},
		{"POST /threads/count", user, (*q).countThreads, threadSearch{}, "", "Count threads"},
		{"POST /threads/prune", user, (*q).pruneThreads, pruneBody{}, "", "Delete threads, or their history"},
		{"GET " + thread, user, (*q).getThread, nil, "", "Get a thread"},
		{"PATCH " + thread, user, (*q).patchThread, threadPatch{}, "", "Change a thread's metadata"},
		{"DELETE " + thread, empty, (*q).deleteThread, nil, "", "Delete a thread"},
		{"POST " + thread + "/copy", user, (*q).copyThread, nil, "", "Copy a thread"},
		{"GET " + thread + "/state", user, (*q).getState, nil, "subgraphs", "Get the newest state"},
		{"GET " + thread + "/state/{checkpoint_id}", user, (*q).getState, nil, "subgraphs", "Get the state at a checkpoint"},
		{"POST " + thread + "/state/checkpoint", user, (*q).getStateAt, stateQuery{}, "", "Get the state at a checkpoint"},
		{"POST " + thread + "/state", user, (*q).updateState, stateUpdate{}, "", "Edit the state (developers)"},
		{"GET " + thread + "/history", user, (*q).getHistory, nil, "limit before", "List checkpoints, the newest first"},
		{"POST " + thread + "/history", user, (*q).searchHistory, historyQuery{}, "", "List checkpoints, the newest first"},
		{"GET " + thread + "/timeline", user, (*q).getTimeline, nil, "limit before", "List what each checkpoint changed (developers)"},
		{"GET " + thread + "/trace", user, (*q).getTrace, nil, "", "Get the tree of runs, nodes and calls (developers)"},
		{"GET " + thread + "/trace/{span_id}", user, (*q).getSpan, nil, "", "Get a call's request and result (developers)"},
		{"GET " + thread + "/export", user, (*q).exportThread, nil, "", "Get the file that weft replay reads (developers)"},
		{"GET " + thread + "/stream", streams, (*q).streamThread, nil, "stream_modes", "Follow all of a thread's runs"},
		{"POST " + thread + "/commands", user, (*q).command, commandBody{}, "", "Send a command of the thread protocol"},
		{"POST " + thread + "/stream/events", streams, (*q).streamEvents, subscription{}, "", "Follow the events of the thread protocol"},

		{"POST " + thread + "/runs", user, (*q).createRun, runBody{}, "", "Start a run"},
		{"POST " + thread + "/runs/wait", waits, (*q).waitRun, runBody{}, "", "Start a run, and wait for its output"},
		{"POST " + thread + "/runs/stream", streams, (*q).streamRun, runBody{}, "", "Start a run, and stream it"},
		{"POST /runs", user, (*q).createRun, runBody{}, "", "Start a run on a throwaway thread"},
		{"POST /runs/wait", waits, (*q).waitRun, runBody{}, "", "Start such a run, and wait for its output"},
		{"POST /runs/stream", streams, (*q).streamRun, runBody{}, "", "Start such a run, and stream it"},
		{"POST /runs/batch", user, (*q).batchRuns, []runBody{}, "", "Start several such runs"},
		{"POST /runs/cancel", empty, (*q).cancelRuns, cancelBody{}, "action", "Cancel several runs"},
		{"GET " + thread + "/runs", user, (*q).listRuns, nil, "limit offset status select", "List a thread's runs"},
		{"GET " + run, user, (*q).getRun, nil, "", "Get a run"},
		{"DELETE " + run, empty, (*q).deleteRun, nil, "", "Delete a run that has ended"},
		{"GET " + run + "/join", waits, (*q).joinRun, nil, "cancel_on_disconnect", "Wait for a run's output"},
		{"GET " + run + "/stream", streams, (*q).joinStream, nil, "stream_mode cancel_on_disconnect", "Stream a run, after Last-Event-ID"},
		{"GET " + run + "/activity", streams, (*q).streamActivity, nil, "", "Stream which nodes a run is in (developers)"},
		{"POST " + run + "/cancel", empty, (*q).cancelRun, nil, "wait action", "Cancel a run (202 without wait)"},

		{"POST /runs/crons", user, (*q).createCron, cronBody{}, "", "Schedule runs on new threads"},
		{"POST " + thread + "/runs/crons", user, (*q).createCron, cronBody{}, "", "Schedule runs on a thread"},
		{"POST /runs/crons/search", user, (*q).searchCrons, cronSearch{}, "", "Search crons"},
		{"POST /runs/crons/count", user, (*q).countCrons, cronSearch{}, "", "Count crons"},
		{"GET /runs/crons/{cron_id}", user, (*q).getCron, nil, "", "Get a cron"},
		{"PATCH /runs/crons/{cron_id}", user, (*q).patchCron, cronBody{}, "", "Change a cron"},
		{"DELETE /runs/crons/{cron_id}", empty, (*q).deleteCron, nil, "", "Delete a cron"},

		{"PUT /store/items", empty, (*q).putItem, itemBody{}, "", "Store an item"},
		{"GET /store/items", user, (*q).getItem, nil, "namespace key", "Get an item, or null"},
		{"DELETE /store/items", empty, (*q).deleteItem, itemBody{}, "", "Delete an item"},
		{"POST /store/items/search", user, (*q).searchItems, itemSearch{}, "", "Search items"},
		{"POST /store/namespaces", user, (*q).listNamespaces, namespaceSearch{}, "", "List namespaces"},

		{"GET /ui/session", public, (*q).getSession, nil, "", "Web UI: show who is signed in, and their agents"},
		{"POST /sign-in", public, (*q).signIn, signInBody{}, "", "Web UI: sign in with a token, or begin to by OIDC"},
		{"GET /signed-in", public, (*q).endOIDC, nil, "code state error", "Web UI: come back from the OIDC issuer"},
		{"POST /sign-out", public, (*q).signOut, nil, "", "Web UI: sign out"},
		{"GET /ui/threads", user, (*q).listChats, nil, "search limit offset", "Web UI: list threads with their titles"},
		{"PATCH /ui" + thread, user, (*q).renameChat, titleBody{}, "", "Web UI: rename a thread"},
		{"GET /ui" + thread + "/turns", user, (*q).getTurns, nil, "at limit", "Web UI: get a page of a conversation"},
		{"GET /ui" + thread + "/live", streams, (*q).followChat, nil, "", "Web UI: follow a conversation's last turn"},
	}
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

func (r route) pathParameters() (names []string) {
	for _, m := range pathParameter.FindAllStringSubmatch(r.pattern, -1) {
		names = append(names, m[1])
	}
	return names
}

func (s *Server) newMux() *http.ServeMux {
	mux := http.NewServeMux()
	for _, route := range routes() {
		parameters := route.pathParameters()
		mux.Handle(route.pattern, s.metrics.count(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := s.serve(route, parameters, &request{Server: s, w: w, r: r, ctx: r.Context()}); err != nil {
				s.fail(w, r, err)
			}
		}))
	}
	if !s.cfg.NoAPI {
		mux.HandleFunc("GET /{$}", s.serveFile)
		mux.HandleFunc("GET /static/{file...}", s.serveFile)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, runs.Refuse(http.StatusNotFound, "there is no route %s %.200s; /openapi.json lists them", r.Method, r.URL.Path))
	})
	return mux
}

func (s *Server) serve(route route, parameters []string, q *request) (err error) {
	if s.cfg.NoAPI && route.pattern != "GET /ok" && route.pattern != "GET /ready" && route.pattern != "GET /metrics" {
		return runs.Refuse(http.StatusMisdirectedRequest, "this server is only a worker; send requests to one whose role is api or all")
	}
	if route.traits&public == 0 {
		if q.user, err = s.identify(q.r); err != nil {
			return err
		}
		if err := s.gate.request(q.user.Owner); err != nil {
			return err
		}
	}
	if route.traits&developer != 0 {
		if err := q.need("this route"); err != nil {
			return err
		}
	}
	for _, name := range parameters {
		if !printable(q.r.PathValue(name)) {
			return runs.NotFound(strings.TrimSuffix(name, "_id"))
		}
	}
	if route.traits&(waits|streams) != 0 {
		release, err := s.gate.stream(q.user.Owner)
		if err != nil {
			return err
		}
		defer release()
	}
	answer, err := route.handle(q)
	if err != nil {
		return err
	}
	switch answer := answer.(type) {
	case written:
	case noBody:
		q.w.WriteHeader(int(answer))
	default:
		return writeJSON(q.w, http.StatusOK, answer)
	}
	return nil
}

// identify is the only source of a request's owner.
func (s *Server) identify(r *http.Request) (auth.Identity, error) {
	if s.cfg.Auth == nil {
		return auth.Identity{Owner: auth.LocalOwner, Roles: []string{auth.Developer}}, nil
	}
	id, err := s.cfg.Auth(withSession(r))
	switch {
	case errors.Is(err, auth.ErrUnavailable):
		return id, runs.Refuse(http.StatusServiceUnavailable, "%v", err)
	case err != nil:
		return id, runs.Refuse(http.StatusUnauthorized, "%v", err)
	case id.Owner == "" || store.ValidateOwner(id.Owner) != nil: // else all such users would be one
		return id, runs.Refuse(http.StatusUnauthorized, "the request has no valid owner")
	}
	return id, nil
}
