package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sirupsen/logrus"

	"github.com/weir-ratelimit/weir/internal/text/bounded"
)

const minTokenLength = 16

var tokenName = regexp.MustCompile(`^[\w.@+-]{1,64}$`)

// A caller is who sent a request.
type caller struct {
	name     string
	canWrite bool
	isProxy  bool // it speaks only for the people whom it has signed in
	isPerson bool // a proxy has signed them in
}

type token struct {
	caller
	digest [sha256.Size]byte
}

// Tokens are those of a file. It is read for each request, so a token that is
// removed stops working at once, and there is no watcher to start or stop.
type Tokens struct {
	path string
	log  logrus.FieldLogger

	mu       sync.Mutex
	lastRead string // the file's text, or why it could not be read
	tokens   []token
}

// OpenTokens reads a file with lines of `NAME read-only|read-write|proxy TOKEN`.
func OpenTokens(path string, log logrus.FieldLogger) (*Tokens, error) {
	t := &Tokens{path: path, log: log}
	var err error
	if t.lastRead, err = t.read(); err == nil {
		t.tokens, err = parseTokens(path, t.lastRead)
	}
	if err != nil {
		return nil, err
	}
	if len(t.tokens) == 0 {
		return nil, fmt.Errorf("%s holds no token; write lines of NAME read-only|read-write TOKEN", path)
	}
	return t, nil
}

// find takes the same time whichever token matches, and however nearly.
func (t *Tokens) find(secret string) (who caller, ok bool) {
	digest := sha256.Sum256([]byte(secret))
	for _, known := range t.current() {
		if subtle.ConstantTimeCompare(digest[:], known.digest[:]) == 1 {
			who, ok = known.caller, true
		}
	}
	return who, ok
}

func (t *Tokens) current() []token {
	t.mu.Lock()
	defer t.mu.Unlock()
	text, err := t.read()
	if err != nil {
		text = err.Error()
	}
	if text == t.lastRead {
		return t.tokens
	}
	t.lastRead = text
	var tokens []token
	if err == nil {
		tokens, err = parseTokens(t.path, text)
	}
	if err != nil {
		t.log.WithError(err).Warn("the changed admin tokens are rejected; the last good ones stay in force")
		return t.tokens
	}
	t.tokens = tokens
	t.log.WithField("tokens", len(tokens)).Info("admin tokens reloaded")
	return tokens
}

func (t *Tokens) read() (string, error) {
	text, err := bounded.ReadSecret(t.path)
	return string(text), err
}

func parseTokens(path, text string) (tokens []token, err error) {
	for i, line := range strings.Split(text, "\n") {
		words := strings.Fields(line)
		if len(words) == 0 || strings.HasPrefix(words[0], "#") {
			continue
		}
		next, err := parseToken(words)
		if err == nil && slices.ContainsFunc(tokens, func(t token) bool { return t.digest == next.digest }) {
			err = errors.New("an earlier line has the same token; give each name its own")
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		tokens = append(tokens, next)
	}
	return tokens, nil
}

// parseToken quotes none of the words, as any of them may be a misplaced token.
func parseToken(words []string) (token, error) {
	switch {
	case len(words) != 3 || !slices.Contains([]string{"read-only", "read-write", "proxy"}, words[1]):
		return token{}, errors.New("write NAME read-only TOKEN, NAME read-write TOKEN, or NAME proxy TOKEN")
	case !tokenName.MatchString(words[0]):
		return token{}, errors.New("a name is at most 64 letters, digits and . _ @ + -")
	case len(words[2]) < minTokenLength:
		return token{}, fmt.Errorf("a token needs at least %d characters; make one with `openssl rand -hex 24`", minTokenLength)
	}
	return token{caller{name: words[0], canWrite: words[1] == "read-write", isProxy: words[1] == "proxy"}, sha256.Sum256([]byte(words[2]))}, nil
}
