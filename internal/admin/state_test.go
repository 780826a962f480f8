package admin

import (
	"slices"
	"testing"

	"github.com/weir-ratelimit/weir/internal/observe/checkup"
	"github.com/weir-ratelimit/weir/internal/observe/insight"
)

func TestAnOlderReplicaGetsTheDigestOfOneWithItsHash(t *testing.T) {
	got := replicasOf([]insight.Replica{
		{RulesHash: "h1"}, {RulesHash: "h1", RulesDigest: "d"}, {RulesHash: "h1"}, {RulesHash: "h2", RulesDigest: "d"}, {RulesHash: "h3"},
		{RulesHash: "h2", RulesDigest: "counts otherwise"},
	})
	for i, want := range []string{"d", "d", "d", "d", "", "counts otherwise"} {
		if got[i].Digest != want {
			t.Errorf("replica %d has the digest %q, want %q", i, got[i].Digest, want)
		}
	}
}

func TestAReplicasVersionIsShown(t *testing.T) {
	if got := replicasOf([]insight.Replica{{Version: "v2"}}); got[0].Version != "v2" {
		t.Errorf("got %+v", got)
	}
}

func TestAnotherReplicasProblemsAreToldInWords(t *testing.T) {
	got := redisProblems(insight.Replica{
		Findings:     []checkup.Finding{{Level: checkup.Problem, Shard: "a:1", Text: "limits are not shared: context deadline exceeded", Cure: "check it"}},
		OpenBreakers: []insight.Breaker{{Shard: "b:1", Error: "read tcp 10.0.0.2:51234->10.0.0.7:1: i/o timeout"}},
	})
	want := []string{"Redis at a:1: limits are not shared: the server did not answer in time; check it", "Redis at b:1: 10.0.0.7:1 did not answer in time"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
