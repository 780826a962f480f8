package naming

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/weir-ratelimit/weir/internal/text/descriptor"
	"github.com/weir-ratelimit/weir/pkg/rules"
)

const testRules = `
domain: api
keys:
  team: {secret: false}
  tenant: {secret: true}
  email: {normalize: lowercase}
  path: {normalize: path}
descriptors: [{key: api_key, rate_limit: 5/hour}]
`

func namerOf(t *testing.T, secret string) *Namer {
	t.Helper()
	set, err := rules.Parse([]rules.File{{Path: "api.yaml", Data: []byte(testRules)}}, rules.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return New(func() []byte { return []byte(secret) }, func() *rules.Set { return set })
}

func entriesOf(t *testing.T, text string) []rules.Entry {
	t.Helper()
	entries, err := descriptor.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestWhatIsShownOfAValue(t *testing.T) {
	n := namerOf(t, "s")
	for typed, want := range map[string]string{
		"api_key=sk_pro_0001":              `^api_key=sk\.\.\.#[0-9a-f]{6}$`,
		"team=payments-backend":            `^team=payments-backend$`,
		"team=" + strings.Repeat("x", 999): `^team=x{125}\.\.\.#[0-9a-f]{6}$`,
		"tenant=acme-corp":                 `^tenant=ac\.\.\.#[0-9a-f]{6}$`,
		"org_name=acme":                    `^org_name=acme$`,
		"X-Tenant-ID=acme":                 `^X-Tenant-ID=acme$`,
		"cyborg=acme":                      `^cyborg=a\.\.\.#[0-9a-f]{6}$`,
		"remote_address=198.51.100.7":      `^remote_address=198\.51\.100\.7$`,
	} {
		if got := n.Name("api", entriesOf(t, typed)).Text; !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%.40s shows as %s", typed, got)
		}
	}
}

func TestFingerprintsTellClientsApart(t *testing.T) {
	show := func(secret, text string) Name { return namerOf(t, secret).Name("api", entriesOf(t, text)) }
	one := show("s", "api_key=sk_pro_0001")
	if one.Text == show("s", "api_key=sk_pro_0002").Text || one.Text == show("other", "api_key=sk_pro_0001").Text {
		t.Errorf("%s does not depend on both the value and the secret", one.Text)
	}
	if a, b := show("s", "email=Ann@example.com"), show("s", "email=ann@example.com"); a != b {
		t.Errorf("two spellings of one client are named %v and %v", a, b)
	}
}

func TestSearch(t *testing.T) {
	n := namerOf(t, "s")
	row := entriesOf(t, `api_key=sk_pro_customer_0042, endpoint=/export, email=ann@example.com, token="c2VjcmV0=="`)
	masked := n.Value("api", "api_key", row[0].Value)
	_, digits, _ := strings.Cut(masked, "#")
	for text, want := range map[string]bool{
		"": true, " sk_pro_customer_0042\n": true, "api_key=sk_pro_customer_0042": true, "ANN@example.com": true, "c2VjcmV0==": true,
		digits: true, "#" + strings.ToUpper(digits): true, masked: true, "api_key=" + masked + ", endpoint=/export": true,
		strings.Replace(masked, "...", "…", 1): true, "sk_pr": true, "sk_pr...": true, "EXPORT": true, "endpoint": true,

		"sk_pro_customer_0043": false, "user=sk_pro_customer_0042": false, "api_key=sk_pro_customer_0042, endpoint=/search": false,
		"xx...#" + digits: false,
		// These are parts of the secret, which a search must not confirm.
		"sk_pro": false, "sk_pro_customer_004": false, "0042": false, "api_key=sk_pro_c": false, "sk_pro_c...#" + digits: false,
	} {
		s := n.Search(text)
		if byEntries, byText := s.FindsEntries("api", row...), s.FindsText(n.Text("api", row)); byEntries != want || byText != want {
			t.Errorf("%q finds the entries: %v, and their text: %v", text, byEntries, byText)
		}
	}
}

func TestASearchIsReadAsAPathOnlyForKeysThatReadPaths(t *testing.T) {
	n := namerOf(t, "s")
	for _, c := range []struct {
		text, row string
		want      bool
	}{
		{"a?b", "team=a", false},
		{"a?b", "team=payments", false},
		{"a?b", "path=/export, team=a", false},
		{"a?b", "team=a?b", true},
		{"sk_pro_0001?b", "api_key=sk_pro_0001", false},
		{"/export?page=2", "endpoint=/export", false},
		{"/export?page=2", "path=/export", true},
		{"/export?page=2", "path=/export, team=a", true},
		{"/export?page=2", "path=/exports", false},
		{"/export?page=2", "path=/v1/export", false},
		{"?", "path=/export", false},
	} {
		s, row := n.Search(c.text), entriesOf(t, c.row)
		if byEntries, byText := s.FindsEntries("api", row...), s.FindsText(n.Text("api", row)); byEntries != c.want || byText != c.want {
			t.Errorf("%s finds the entries %s: %v, and their text: %v", c.text, c.row, byEntries, byText)
		}
	}
}

func TestSearchFindsTheItemsThatHoldAValue(t *testing.T) {
	n := namerOf(t, "s")
	for _, c := range []struct {
		text, item string
		want       bool
	}{
		{"198.51.100.7", "198.51.100.0/24", true},
		{"198.51.101.7", "198.51.100.0/24", false},
		{"2001:DB8::1", "2001:db8::/32", true},
		{"sk_revoked_77", "sk_revoked_*", true},
		{"sk_live_77", "sk_revoked_*", false},
		{"sk_live_77", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte("sk_live_77"))), true},
	} {
		if got := n.Search(c.text).FindsEntries("api", rules.Entry{Key: "k", Value: c.item}); got != c.want {
			t.Errorf("%s finds %s: %v", c.text, c.item, got)
		}
	}
}

func TestIsMasked(t *testing.T) {
	for value, want := range map[string]bool{
		"sk...#240fd5": true, "sk…#240FD5": true, "sk_free...": true, "#240fd5": true, "/files/abcde.../x#240fd5": true,
		"240fd5": false, "sk_free_1": false, "a...b": false, "user#240fd5": false,
	} {
		if IsMasked(value) != want {
			t.Errorf("%q is masked: %v", value, !want)
		}
	}
}
