package integration

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

// What the three recipes for keys allow at once.
const keyBurst, addressBurst = 20, 600

func TestRecipeBearerToken(t *testing.T) {
	s := startRecipe(t, "bearer-token", testenv.EnvoyOptions{})
	with := func(value string) testenv.Response { return s.get("", "/", "authorization", value) }
	expectRoomFor(t, keyBurst, 200, func(int) testenv.Response { return with("Bearer abc") })
	expectStatuses(t, map[string]int{
		"bearer abc": 429, "BEARER abc": 429, "Bearer    abc": 429, " Bearer abc ": 429,
		"Bearer\tabc": 400, "Bearer abc x": 400, "Bearer x,abc": 400, "Bearer abc\xff": 400, "abc": 400,
		"Bearer ABC": 200, // another token
	}, with)
	expect(t, s.get("", "/", "authorization", "Bearer x", "authorization", "Bearer abc"), 400)
	expect(t, s.get("", "/"), 200, "x-ratelimit-limit", "600")

	expectRoomFor(t, addressBurst-keyBurst-2, 200, func(i int) testenv.Response {
		return s.get("", "/", "authorization", "Bearer invented"+strconv.Itoa(i), "x-forwarded-for", fmt.Sprintf("192.0.2.%d", i%256))
	})
}

func TestRecipeQueryParameter(t *testing.T) {
	s := startRecipe(t, "query-parameter", testenv.EnvoyOptions{})
	with := func(query string) testenv.Response { return s.get("", "/maps?"+query) }
	expectRoomFor(t, keyBurst, 200, func(i int) testenv.Response { return with("key=abc&page=" + strconv.Itoa(i)) })
	expectStatuses(t, map[string]int{
		"x=1&key=abc": 429, "key=%61b%63": 429, "k%65y=abc": 429, "%6B%65%79=abc": 429, "monkey=1&key=abc&keys=2": 429,
		"key=x&key=abc": 400, "key=x&y=1&%6Bey=abc": 400, "k%65y=x&key=abc": 400, "key&key=abc": 400,
		"key=&key=abc": 400, "x=1;key=abc": 400, "key=\xff&key=abc": 400, "key=abc;x=1": 400,
		"key=other": 200,
	}, with)
	expect(t, with(""), 200, "x-ratelimit-limit", "600")

	expectRoomFor(t, addressBurst-keyBurst-2, 200, func(i int) testenv.Response { return with("key=invented" + strconv.Itoa(i)) })
}

// newIssuer returns a function that signs some claims, and the change to a recipe's Envoy config that makes it trusted.
func newIssuer(t *testing.T) (sign func(claims string) string, replace map[string]string) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	encode := base64.RawURLEncoding.EncodeToString
	jwks := filepath.Join(t.TempDir(), "jwks.json")
	testenv.WriteFile(t, jwks, fmt.Sprintf(`{"keys": [{"kty": "OKP", "crv": "Ed25519", "alg": "EdDSA", "x": %q}]}`, encode(public)))
	sign = func(claims string) string {
		text := encode([]byte(`{"alg": "EdDSA"}`)) + "." + encode([]byte(`{"iss": "https://issuer.example.com", "aud": "api", `+claims+`}`))
		return text + "." + encode(ed25519.Sign(private, []byte(text)))
	}
	return sign, map[string]string{"/etc/envoy/jwks.json": jwks}
}

func TestRecipeJWTClaim(t *testing.T) {
	sign, trust := newIssuer(t)
	s := startRecipe(t, "jwt-claim", testenv.EnvoyOptions{Replace: trust, Upstream: echoHeader("x-user")})
	with := func(token string, headers ...string) testenv.Response {
		return s.get("", "/", append(headers, "authorization", "Bearer "+token)...)
	}

	// A new token each time does not make a new bucket, and nor does a forged header.
	expectRoomFor(t, keyBurst, 200, func(i int) testenv.Response { return with(sign(fmt.Sprintf(`"sub": "ann", "jti": "%d"`, i))) })
	ann, bob := sign(`"sub": "ann"`), sign(`"sub": "bob"`)
	expect(t, with(ann, "x-user", "bob"), 429)
	r := with(bob, "x-user", "ann")
	expect(t, r, 200, "x-ratelimit-remaining", "19")
	if r.Body != "bob" {
		t.Errorf("the upstream saw the user %q, want bob", r.Body)
	}
	expect(t, with(sign(`"jti": "no subject"`)), 200, "x-ratelimit-limit", "20")
	expect(t, s.get("", "/"), 401)

	// Bob's claims under Ann's signature never pass, and use up the address's limit.
	forged := bob[:strings.LastIndex(bob, ".")] + ann[strings.LastIndex(ann, "."):]
	expectRoomFor(t, addressBurst-keyBurst-5, 401, func(int) testenv.Response { return with(forged) })
}
