// Package admin serves the operator's API, which openapi.yaml describes, with
// the console and Go's profiles, and decides who may use them.
package admin

import (
	"context"
	_ "embed" // for the OpenAPI document
	"net/http"
	"net/http/pprof"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/fleet"
	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/observe/insight"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/source/history"
	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/internal/text/naming"
	"github.com/weir-ratelimit/weir/pkg/limiter"
)

//go:embed openapi.yaml
var document []byte

// Config is the parts of a replica that the API works on.
type Config struct {
	Replica string
	Limiter *limiter.Limiter
	Control *control.Store
	History *history.History
	Names   *naming.Namer
	View    func(context.Context) insight.View
	Store   func(context.Context) insight.StoreState
	Checkup func(context.Context) []checkup.Finding
	Fleet   func() fleet.Status // may be nil
	Console http.Handler
	Tokens  *Tokens // without them, only this machine is served
	SignIn  SignIn
	Log     logrus.FieldLogger

	Stopping <-chan struct{} // closed when the replica stops, which ends a recording that it collects
}

type api struct{ Config }

// Handler serves the admin listener.
func Handler(cfg Config) http.Handler {
	a, mux := &api{cfg}, http.NewServeMux()
	byPath := map[string]map[string]route{}
	for _, r := range a.routes() {
		if byPath[r.path] == nil {
			byPath[r.path] = map[string]route{}
		}
		byPath[r.path][r.method] = r
	}
	for path, routes := range byPath {
		mux.Handle(wire.Prefix+path, a.serveRoutes(routes))
	}
	mux.Handle("GET "+wire.Prefix+"/openapi.yaml", a.authorized(http.HandlerFunc(serveDocument)))
	mux.HandleFunc("/api/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, fail(http.StatusNotFound, "there is no such route; %s/openapi.yaml lists them", wire.Prefix))
	})
	mux.Handle("/debug/pprof/", a.authorized(profiles()))
	mux.Handle("/", cfg.Console)
	return a.guard(mux)
}

func (a *api) routes() []route {
	return []route{
		get("/whoami", a.whoami),
		ask("/clients/lookup", a.lookUp),
		change("/clients/reveal", a.reveal),
		change("/clients/reset", a.reset),
		change("/clients/grant", a.grant),
		list("/entries", a.listEntries, "kind", "domain"),
		change("/entries", a.addEntries),
		change("/entries/remove", a.removeEntries),
		get("/entries/export", a.export, "domain"),
		list("/bans", a.listBans, "domain"),
		change("/bans/lift", a.liftBans),
		get("/traffic", a.traffic),
		list("/top", a.top, "by", "domain"),
		list("/tenants", a.tenants, "domain"),
		list("/unmatched", a.unmatched, "domain"),
		list("/shadow", a.shadow, "domain"),
		list("/refusals", a.refusals, "domain"),
		list("/rules", a.rules, "domain"),
		change("/recordings", a.startRecording),
		get("/replicas", a.replicas),
		get("/versions", a.versions),
		list("/versions/diff", a.diff, "from", "to"),
		change("/versions/rollback", a.rollBack),
		get("/store", a.store),
		list("/audit", a.audit),
		list("/audit/items", a.auditItems, "record"),
	}
}

func (a *api) whoami(_ context.Context, c call) (wire.Identity, error) {
	return wire.Identity{
		Name: c.name, CanWrite: c.canWrite, Tokens: a.Tokens != nil,
		Replica: a.Replica, Domains: each(descriptor.Domains(a.Limiter.Rules()), same),
	}, nil
}

func serveDocument(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(document) // a caller that left needs no answer
}

// profiles leaves out pprof's cmdline, because --redis can hold a password.
func profiles() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/debug/pprof/", pprof.Index)
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/symbol", pprof.Symbol)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}
