// Package adminclient calls the admin API of a running Weir.
package adminclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/weir-ratelimit/weir/internal/admin/wire"
	"github.com/weir-ratelimit/weir/internal/network/tlsfiles"
	"github.com/weir-ratelimit/weir/internal/text/outage"
)

const maxAnswerBytes = 64 << 20

// Config says where the API is, and how to get in.
type Config struct {
	Address string // HOST:PORT, an http or https URL, or unix:///path
	Token   string
	CA      string // a file of the only authorities to trust; it implies https
	Timeout time.Duration
}

// A Client calls one replica.
type Client struct {
	address, base, token string
	http                 http.Client
}

// New checks cfg, and does not connect.
func New(cfg Config) (*Client, error) {
	base, socket, err := parseAddress(cfg.Address, cfg.CA != "")
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(cfg.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the token has a space, a line break or a character outside ASCII; give the secret alone")
	}
	// No proxy is asked and no redirect followed, so that the token goes nowhere else.
	transport := &http.Transport{}
	if socket != "" {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}
	}
	if base.Scheme == "https" {
		if transport.TLSClientConfig, err = tlsfiles.Client(tlsfiles.Options{CA: cfg.CA}, base.Hostname()); err != nil {
			return nil, fmt.Errorf("cannot set up TLS: %w", err)
		}
	}
	return &Client{address: cfg.Address, base: strings.TrimSuffix(base.String(), "/") + wire.Prefix, token: cfg.Token, http: http.Client{
		Transport:     transport,
		Timeout:       cfg.Timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// parseAddress does not quote the address in its errors, since it may hold a password.
func parseAddress(address string, secure bool) (base *url.URL, socket string, err error) {
	if path, isUnix := strings.CutPrefix(address, "unix://"); isUnix && path != "" {
		address, socket = "localhost", path
	}
	if !strings.Contains(address, "://") {
		scheme := "http://"
		if secure {
			scheme = "https://"
		}
		address = scheme + address
	}
	base, err = url.Parse(address)
	switch {
	case err != nil, base.Host == "", base.User != nil, base.RawQuery+base.Fragment != "", base.Scheme != "http" && base.Scheme != "https":
		return nil, "", errors.New("the admin address must be HOST:PORT, https://HOST:PORT or unix:///path")
	case secure && base.Scheme == "http":
		return nil, "", errors.New("an authority to trust was given, but the admin address starts with http://; use https://")
	case base.Hostname() == "" || net.ParseIP(base.Hostname()).IsUnspecified():
		// The server's own WEIR_ADMIN, which says to listen everywhere.
		base.Host = net.JoinHostPort("localhost", base.Port())
	}
	return base, socket, nil
}

// A Failure is an answer other than 200.
type Failure struct {
	Status     int
	Message    string           // the server's text, as it came
	Objections []wire.Objection // to the items of a change
}

func (f *Failure) Error() string { return f.Message }

// Search reads path, which is relative to the API's prefix. With a text, it gets only those rows of a list that the text finds.
func Search[Answer any](ctx context.Context, c *Client, path string, query url.Values, text string) (*Answer, error) {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	header := http.Header{}
	if text != "" {
		header.Set(wire.SearchHeader, url.PathEscape(text))
	}
	return decode[Answer](c.send(ctx, http.MethodGet, path, header, nil))
}

// Post sends request to path as JSON. It is never retried.
func Post[Answer any](ctx context.Context, c *Client, path string, request any) (*Answer, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return decode[Answer](c.send(ctx, http.MethodPost, path, http.Header{"Content-Type": {"application/json"}}, body))
}

// OpenAPI returns the document that describes the API.
func (c *Client) OpenAPI(ctx context.Context) ([]byte, error) {
	return c.send(ctx, http.MethodGet, "/openapi.yaml", http.Header{}, nil)
}

func decode[Answer any](body []byte, err error) (*Answer, error) {
	if err != nil {
		return nil, err
	}
	answer := new(Answer)
	if err := json.Unmarshal(body, answer); err != nil {
		return nil, fmt.Errorf("the answer is not one of Weir's admin API: %w", err)
	}
	return answer, nil
}

// Stream is Post for an answer that comes bit by bit. It fails when the server is silent for the Config's Timeout.
func (c *Client) Stream(ctx context.Context, path string, request any, read func(io.Reader) error) error {
	body, err := json.Marshal(request)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.http.Timeout, func() { cancel(fmt.Errorf("it was silent for %v", c.http.Timeout)) })
	defer silence.Stop()
	patient := *c
	patient.http.Timeout = 0
	answer, err := patient.open(ctx, http.MethodPost, path, http.Header{"Content-Type": {"application/json"}}, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	return read(watchedReader{answer, silence, c.http.Timeout})
}

// A watchedReader has its timer run only while it waits.
type watchedReader struct {
	io.Reader
	timer    *time.Timer
	patience time.Duration
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.timer.Reset(r.patience)
	defer r.timer.Stop()
	return r.Reader.Read(p)
}

func (c *Client) send(ctx context.Context, method, path string, header http.Header, body []byte) ([]byte, error) {
	answer, err := c.open(ctx, method, path, header, body)
	if err != nil {
		return nil, err
	}
	return c.readAll(answer)
}

func (c *Client) readAll(body io.ReadCloser) ([]byte, error) {
	defer body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, body, maxAnswerBytes))
	if err != nil {
		return nil, fmt.Errorf("read the answer from %s: %s", c.address, outage.Reword(err.Error()))
	}
	return answer, nil
}

// open returns the body of an answer with status 200, which the caller closes.
func (c *Client) open(ctx context.Context, method, path string, header http.Header, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("no answer from the admin API at %s: %s", c.address, outage.Reword(errors.Unwrap(err).Error()))
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	answer, err := c.readAll(response.Body)
	if err != nil {
		return nil, err
	}
	var failure wire.Failure
	if json.Unmarshal(answer, &failure) != nil || failure.Error.Message == "" {
		failure.Error.Message = fmt.Sprintf("%s answered %d (%.200s); is that Weir's admin listener, and does it need https?",
			c.address, response.StatusCode, bytes.TrimSpace(answer))
	}
	return nil, &Failure{Status: response.StatusCode, Message: failure.Error.Message, Objections: failure.Error.Objections}
}
