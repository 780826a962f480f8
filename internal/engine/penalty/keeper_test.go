package penalty

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
	"github.com/weir-ratelimit/weir/internal/testenv"
	"github.com/weir-ratelimit/weir/internal/testenv/storetest"
	"github.com/weir-ratelimit/weir/pkg/rules"
	"github.com/weir-ratelimit/weir/pkg/store"
)

func init() { exchangeSource = storetest.ForbidNumbers(exchangeSource) }

func keyOf(name any) store.Key {
	sum := sha256.Sum256(fmt.Append(nil, name))
	return store.Key(sum[:])
}

// refuse counts refusals under a penalty that takes four.
func refuse(k *Keeper, name any, times int) {
	rule := &rules.Penalty{After: 4, Within: time.Hour, Ban: time.Hour, MaxBan: 4 * time.Hour}
	for range times {
		k.Refused(keyOf(name), rule, Subject{"d", "l", []rules.Entry{{Key: "ip", Value: "192.0.2.77"}}})
	}
}

func banned(k *Keeper, name any) bool {
	_, left := k.Banned(keyOf(name))
	return left > 0
}

func sealForShow(domain string, entries []rules.Entry) string { return fmt.Sprint(domain, entries) }

func replica(t *testing.T, url string) *Keeper {
	conn := storetest.OpenRedis(t, redisconn.Options{URL: url})
	k := NewInRedis(conn)
	k.SealWith(sealForShow)
	k.SetWanted(true)
	t.Cleanup(k.Close)
	return k
}

// startWithDocumentedACL returns the URL of a user who may do only what the manual grants.
func startWithDocumentedACL(t *testing.T) string {
	redis := testenv.StartRedis(t)
	testenv.DataACL.Grant(t, redis)
	return testenv.AsWeirUser(redis.URL)
}

func TestReplicasShareRefusalsBansAndLiftings(t *testing.T) {
	for name, start := range map[string]func(*testing.T) string{
		"single":   startWithDocumentedACL,
		"sentinel": func(t *testing.T) string { return testenv.StartSentinels(t).URL },
		"cluster":  func(t *testing.T) string { return testenv.StartCluster(t).URL },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := start(t)
			a, b := replica(t, url), replica(t, url)
			refuse(a, "polite", 2)
			refuse(b, "polite", 1)
			for range 2 {
				refuse(a, "rude", 2)
				refuse(b, "rude", 2)
				late := replica(t, url)
				testenv.Eventually(t, "the ban", func() bool { return banned(a, "rude") && banned(b, "rude") && banned(late, "rude") })
				if bans := late.Active(); len(bans) != 1 || bans[0].Repeat != 1 || bans[0].Entries[0].Value != "192.0.2.0/24" || bans[0].Ref != "d[{ip 192.0.2.77}]" {
					t.Fatalf("%+v", bans)
				}
				if err := late.Lift(t.Context(), keyOf("rude")); err != nil {
					t.Fatal(err)
				}
				testenv.Eventually(t, "the lifting", func() bool { return !banned(a, "rude") && !banned(b, "rude") })
			}
		})
	}
}

func TestOnlyEntriesOfBoundedSizeAreSealed(t *testing.T) {
	rule := &rules.Penalty{After: 1, Within: time.Hour, Ban: time.Hour, MaxBan: time.Hour}
	for length, wantsRef := range map[int]bool{mostSealedBytes - 1: true, mostSealedBytes: false} {
		k := New(time.Now)
		k.SealWith(sealForShow)
		k.Refused(keyOf(1), rule, Subject{"d", "l", []rules.Entry{{Key: "k", Value: strings.Repeat("x", length)}}})
		if ref := k.Active()[0].Ref; (ref != "") != wantsRef {
			t.Errorf("a value of %d bytes has the ref %.20q", length, ref)
		}
	}
}

func TestTheReleasedRecordOnlyGainsARef(t *testing.T) {
	released := `{"id":"` + ID(keyOf(1)) + `","since":1,"until":2,"forget":3,"repeat":1,"domain":"d","limit":"l","entries":[{"Key":"k","Value":"sk..."}]`
	ban, ok := readRecord(released + "}")
	if !ok || ban.Key != keyOf(1) || ban.Ref != "" {
		t.Fatalf("read %+v", ban)
	}
	ban.Ref = "r1"
	if text, _ := json.Marshal(record{ID: ID(ban.Key), Ban: ban}); string(text) != released+`,"ref":"r1"}` {
		t.Errorf("wrote %s", text)
	}
}

func TestBansOutlastRedis(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	a, b := replica(t, redis.URL), replica(t, redis.URL)
	refuse(a, "suspect", 1)
	refuse(a, "before", 4)
	testenv.Eventually(t, "the ban and the count", func() bool { return banned(b, "before") && redis.Do("dbsize") == "5" })
	for _, key := range a.link.keys {
		if ttl := redis.Do("pttl", key); strings.HasPrefix(ttl, "-") {
			t.Errorf("%s has the TTL %s", key, ttl)
		}
	}

	redis.Kill()
	refuse(a, "during", 4)
	if err := b.Lift(t.Context(), keyOf("before")); err == nil || errors.Is(err, ErrNoBan) || !banned(b, "before") || !banned(a, "during") {
		t.Fatalf("in the outage: %v, %+v, %+v", err, a.Active(), b.Active())
	}
	redis.Restart()
	late := replica(t, redis.URL)
	testenv.Eventually(t, "both bans", func() bool { return banned(late, "before") && banned(late, "during") })
}

func TestNewReplicaLearnsMoreThanABatch(t *testing.T) {
	t.Parallel()
	url := testenv.StartRedis(t).URL
	a := replica(t, url)
	for i := range 10 * batch {
		refuse(a, i, 4)
	}
	first := replica(t, url)
	testenv.Eventually(t, "every ban", func() bool { return len(first.Active()) == 10*batch })

	late := replica(t, url)
	if err := late.AwaitLoaded(t.Context()); err != nil || len(late.Active()) != 10*batch {
		t.Errorf("once loaded, a new replica knows %d bans of %d: %v", len(late.Active()), 10*batch, err)
	}
}

func TestLoadingDoesNotWaitForADeadRedis(t *testing.T) {
	t.Parallel()
	if replica(t, "redis://"+testenv.FreeAddr(t)).AwaitLoaded(t.Context()) == nil {
		t.Error("bans count as loaded")
	}
}

func TestBansAreReadAndLiftedOnAFullRedis(t *testing.T) {
	t.Parallel()
	redis := testenv.StartRedis(t)
	a, b := replica(t, redis.URL), replica(t, redis.URL)
	refuse(a, "rude", 4)
	testenv.Eventually(t, "the ban", func() bool { return banned(b, "rude") })
	redis.Do("config", "set", "maxmemory", 1)
	late := replica(t, redis.URL)
	if err := late.AwaitLoaded(t.Context()); err != nil || !banned(late, "rude") {
		t.Fatalf("a new replica knows %+v: %v", late.Active(), err)
	}
	if err := late.Lift(t.Context(), keyOf("rude")); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the lifting", func() bool { return !banned(a, "rude") })
}

func TestFloodIsBoundedAndHidesNoOffender(t *testing.T) {
	k := New(time.Now)
	refuse(k, "rude", 3)
	rule, s := &rules.Penalty{After: 2, Within: time.Hour, Ban: time.Minute, MaxBan: time.Hour}, k.shard(keyOf("rude"))
	for i := range 6 * perShard {
		key := keyOf(i)
		key[0] = keyOf("rude")[0]
		for range 1 + i%2 {
			k.Refused(key, rule, Subject{})
		}
	}
	refuse(k, "rude", 1)
	if !banned(k, "rude") || len(s.suspects) > perShard || len(s.bans) > perShard {
		t.Errorf("banned: %t, with %d suspects and %d bans", banned(k, "rude"), len(s.suspects), len(s.bans))
	}
}
