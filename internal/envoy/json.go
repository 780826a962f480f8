package envoy

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	rls "github.com/envoyproxy/go-control-plane/envoy/service/ratelimit/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/weir-ratelimit/weir/internal/text/bounded"
)

// ServeHTTP answers a RateLimitRequest in proto JSON, with status 200 or 429
// and the decision's headers. It goes through the wire format, so that its
// answer cannot differ from the gRPC one.
func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := s.acquire()
	s.serveJSON(w, r, c)
	s.release(c)
}

func (s *Service) serveJSON(w http.ResponseWriter, r *http.Request, c *call) {
	if !c.readJSON(w, r) {
		return
	}
	if err := s.reject(&c.Request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	response := s.answer(r.Context(), c, nil)
	body, err := responseJSON(response)
	if err != nil {
		http.Error(w, "encode the response: "+err.Error(), http.StatusInternalServerError)
		return
	}
	if !s.observeOnly {
		s.dialect.eachHeader(&c.decision, func(name string, value []byte) {
			w.Header().Add(name, string(value))
		})
	}
	w.Header().Set("Content-Type", "application/json")
	if !s.observeOnly && s.dialect.refuses(&c.decision) {
		w.WriteHeader(http.StatusTooManyRequests)
	}
	_, _ = w.Write(append(body, '\n')) // this fails only if the client has gone
}

// readJSON replaces q with the body of r. If it cannot, it answers with the reason, and reports false.
func (q *request) readJSON(w http.ResponseWriter, r *http.Request) bool {
	err := q.decodeJSON(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err == nil {
		return true
	}
	status := http.StatusBadRequest
	if errors.Is(err, errTooLarge) || errors.Is(err, errTooMany) {
		status = http.StatusRequestEntityTooLarge
	}
	http.Error(w, fmt.Sprintf("the body must be a RateLimitRequest in JSON: %.200v", err), status)
	return false
}

func (q *request) decodeJSON(body io.Reader) error {
	text, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errTooLarge
	}
	if err != nil {
		return err
	}
	// protojson builds the whole message before decode can count its descriptors.
	if bounded.JSONTokens(text) > maxJSONTokens {
		return errTooMany
	}
	var message rls.RateLimitRequest
	if err := protojson.Unmarshal(text, &message); err != nil {
		return err
	}
	data, err := proto.Marshal(&message)
	if err != nil {
		return err
	}
	return q.decode(data)
}

func responseJSON(data []byte) ([]byte, error) {
	var message rls.RateLimitResponse
	if err := proto.Unmarshal(data, &message); err != nil {
		return nil, err
	}
	return protojson.Marshal(&message)
}
