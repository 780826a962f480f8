package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/source/control"
	"github.com/weir-ratelimit/weir/internal/text/bounded"
	"github.com/weir-ratelimit/weir/internal/text/mask"
	"github.com/weir-ratelimit/weir/internal/text/naming"
)

const (
	maxBody = 1 << 20
	maxRows = 1000 // of an answer, and of a change in bulk
	// maxBodyTokens is more than maxRows entries have, with every field given.
	maxBodyTokens = 50 * maxRows
	defaultRows   = 100
	maxSearch     = 4096 // bytes
	// patience bounds the wait for the stores.
	patience = 10 * time.Second
)

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a caller that left needs no answer
}

// A call is an authorized request.
type call struct {
	caller
	url.Values
	domain       string
	rows, offset int
	search       *naming.Search // nil finds every row
}

// A route is one operation of the OpenAPI document.
type route struct {
	method, path string
	params       []string
	searchable   bool
	writes       bool
	serve        func(context.Context, call, io.Reader) (any, error)
}

func get[Out any](path string, serve func(context.Context, call) (Out, error), params ...string) route {
	return route{method: http.MethodGet, path: path, params: params,
		serve: func(ctx context.Context, c call, _ io.Reader) (any, error) { return serve(ctx, c) }}
}

// list is a route whose rows can be searched and paged.
func list[Out any](path string, serve func(context.Context, call) (Out, error), params ...string) route {
	r := get(path, serve, append(params, "limit", "offset")...)
	r.searchable = true
	return r
}

// ask is a route that takes a body and changes nothing.
func ask[In, Out any](path string, serve func(context.Context, call, In) (Out, error)) route {
	return route{method: http.MethodPost, path: path, serve: func(ctx context.Context, c call, body io.Reader) (any, error) {
		var in In
		if err := decode(body, &in); err != nil {
			return nil, err
		}
		return serve(ctx, c, in)
	}}
}

func change[In, Out any](path string, serve func(context.Context, call, In) (Out, error)) route {
	r := ask(path, serve)
	r.writes = true
	return r
}

// serveRoutes serves the routes of one path, by method.
func (a *api) serveRoutes(routes map[string]route) http.HandlerFunc {
	allowed := strings.Join(slices.Sorted(maps.Keys(routes)), ", ")
	return func(w http.ResponseWriter, r *http.Request) {
		rt, ok := routes[r.Method]
		if !ok {
			w.Header().Set("Allow", allowed)
			writeError(w, fail(http.StatusMethodNotAllowed, "this route takes %s", allowed))
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		answer, err := a.answer(rt, r)
		if err != nil {
			a.logStoreError(rt, err)
			writeError(w, err)
			return
		}
		if write, isStream := answer.(stream); isStream {
			write(w, r)
			return
		}
		writeJSON(w, http.StatusOK, answer)
	}
}

// logStoreError keeps the network's own words, which the caller is spared. A console repeats
// its reads every few seconds, so only a failed change is worth a warning.
func (a *api) logStoreError(rt route, err error) {
	if _, isCallers := errors.AsType[*failure](err); isCallers {
		return
	}
	log := a.Log.WithError(err).WithField("route", rt.method+" "+rt.path)
	if rt.writes {
		log.Warn("a change through the admin API failed")
	} else {
		log.Debug("a read through the admin API failed")
	}
}

func (a *api) answer(rt route, r *http.Request) (any, error) {
	who, err := a.authorize(r, rt.writes)
	if err != nil {
		return nil, err
	}
	// A form on another site cannot send this type.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); r.Method == http.MethodPost && kind != "application/json" {
		return nil, fail(http.StatusUnsupportedMediaType, "send the body with `Content-Type: application/json`")
	}
	c := call{caller: who, Values: r.URL.Query()}
	if err := c.readParams(rt.params); err != nil {
		return nil, err
	}
	if c.search, err = a.readSearch(r.Header, rt.searchable); err != nil {
		return nil, err
	}
	// A change runs to its end, audit record included, even if its caller leaves.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), patience)
	defer cancel()
	return rt.serve(ctx, c, r.Body)
}

func (c *call) readParams(known []string) (err error) {
	for name := range c.Values {
		if name == "search" {
			return invalid("send the search in the header %s, which keeps keys out of URLs", wire.SearchHeader)
		}
		if !slices.Contains(known, name) {
			return invalid("the parameter %s is unknown; this route takes %v", quoted(name), known)
		}
	}
	c.domain, c.rows = c.Get("domain"), defaultRows
	if text := c.Get("limit"); text != "" {
		if c.rows, err = strconv.Atoi(text); err != nil || c.rows < 1 || c.rows > maxRows {
			return invalid("`limit` must be from 1 to %d", maxRows)
		}
	}
	if text := c.Get("offset"); text != "" {
		if c.offset, err = strconv.Atoi(text); err != nil || c.offset < 0 {
			return invalid("`offset` must be a whole number, 0 or more")
		}
	}
	return nil
}

// readSearch takes the text from a header, as it may be a client's key, and proxies log URLs.
func (a *api) readSearch(header http.Header, searchable bool) (*naming.Search, error) {
	text, err := url.PathUnescape(header.Get(wire.SearchHeader))
	switch {
	case err != nil:
		return nil, invalid("the header %s must be percent-encoded; write a %% as %%25", wire.SearchHeader)
	case len(text) > maxSearch:
		return nil, invalid("the search has %d bytes; shorten it to %d", len(text), maxSearch)
	case text != "" && !searchable:
		return nil, invalid("this route cannot be searched; leave the header %s out", wire.SearchHeader)
	}
	if err := a.Names.CheckFingerprints(text); err != nil {
		return nil, namingFailure(err)
	}
	return a.Names.Search(text), nil
}

func decode(body io.Reader, into any) error {
	text, err := io.ReadAll(body)
	if err == nil && bounded.JSONTokens(text) > maxBodyTokens {
		return fail(http.StatusRequestEntityTooLarge, "the body has more than %d JSON tokens; send at most %d items in a request", maxBodyTokens, maxRows)
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err == nil {
		err = decoder.Decode(into)
	}
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return fail(http.StatusRequestEntityTooLarge, "the body is larger than 1 MiB; split it into several requests")
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return invalid("the body's field %s has the wrong type or range; see %s/openapi.yaml", quoted(wrong.Field), wire.Prefix)
	}
	if err != nil {
		return invalid("the body is not this route's JSON (%s); see %s/openapi.yaml", mask.Short(err.Error(), 100), wire.Prefix)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return invalid("the body has text after its JSON object")
	}
	return nil
}

// checkReason lets a dry run go without a reason, as it leaves no record.
func checkReason(reason string, caution wire.Caution) error {
	switch {
	case len(reason) > control.MaxReason:
		return invalid("the `reason` has %d bytes; shorten it to %d", len(reason), control.MaxReason)
	case strings.TrimSpace(reason) == "" && !caution.DryRun, reason != mask.Plain(reason):
		return invalid("give a `reason` for the audit log, on one line")
	}
	return nil
}

// checkBulk checks the reason and the size of a change.
func checkBulk(reason string, caution wire.Caution, field string, count int) error {
	if count == 0 || count > maxRows {
		return invalid("`%s` must hold from 1 to %d items", field, maxRows)
	}
	return checkReason(reason, caution)
}
