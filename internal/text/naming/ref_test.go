package naming

import (
	"errors"
	"slices"
	"testing"

	"github.com/weir-ratelimit/weir/pkg/rules"
)

func TestRefsOpenWhereverTheSecretIs(t *testing.T) {
	entries := []rules.Entry{{Key: "api_key", Value: "a\xff,=b"}, {}}
	ref := namerOf(t, "one").AsWritten("api", entries).Ref
	if domain, got, err := namerOf(t, "one").Open(ref); domain != "api" || !slices.Equal(got, entries) || err != nil {
		t.Errorf("opened as %q %q, %v", domain, got, err)
	}
	if again := namerOf(t, "one").AsWritten("api", entries).Ref; again != ref || ref[0] != 'r' {
		t.Errorf("sealed as %s, then as %s", ref, again)
	}
	for _, bad := range []string{"", "r", "<script>", ref[:len(ref)-4], ref + "AAAA", namerOf(t, "two").AsWritten("api", entries).Ref} {
		if _, _, err := namerOf(t, "one").Open(bad); !errors.Is(err, ErrBadRef) {
			t.Errorf("%q: %v", bad, err)
		}
	}
	if _, _, err := namerOf(t, "").Open(ref); !errors.Is(err, ErrNoSecret) {
		t.Errorf("without a secret: %v", err)
	}
}
