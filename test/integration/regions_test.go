package integration

import (
	"bytes"
	"crypto/tls"
	"net/http"
	"testing"

	"github.com/weir-ratelimit/weir/internal/testenv"
)

const regionRules = `domain: api
descriptors:
  - {key: global, rate_limit: {rate: 60/year, scope: global}}
  - {key: regional, rate_limit: 60/year}`

func regionFlags(ca *testenv.CA, name, listen, peer string) []string {
	cert := ca.Server()
	return []string{
		"--region", name, "--region-listen", listen, "--peer-region", peer,
		"--region-cert", cert.CertFile, "--region-key", cert.KeyFile, "--region-ca", ca.File,
	}
}

func TestTwoRegionsConvergeAfterTheirLinkIsCut(t *testing.T) {
	t.Parallel()
	ca, eastAddr, westAddr := testenv.NewCA(t), testenv.FreeAddr(t), testenv.FreeAddr(t)
	toEast, toWest := testenv.StartProxy(t, eastAddr), testenv.StartProxy(t, westAddr)
	start := func(redis *testenv.Redis, name, listen, peer string) member {
		return startMember(t, regionRules, append(regionFlags(ca, name, listen, peer), "--redis", redis.URL, "--redis-timeout", longTimeout.String())...)
	}
	westRedis := testenv.StartRedis(t)
	east, west := start(testenv.StartRedis(t), "east", eastAddr, "west="+toWest.Addr), start(westRedis, "west", westAddr, "east="+toEast.Addr)

	east.admits(60, 61, "regional")
	east.admits(10, 10, "global")
	west.admits(5, 5, "global")
	awaitLeft([]member{east, west}, "global", 45)
	west.admits(60, 61, "regional")

	// A message lands, but not its acknowledgement, so it comes again.
	east.awaitMetric(0, "rate_limit_region_backlog_buckets")
	toWest.Silence()
	east.admits(1, 1, "global")
	testenv.Eventually(t, "the repeat", func() bool { return west.Metric("rate_limit_peer_messages_total", "result", "repeated") > 0 })
	awaitLeft([]member{east, west}, "global", 44)

	toEast.SetCut(true)
	toWest.SetCut(true)
	east.admits(20, 20, "global")
	west.admits(10, 10, "global")
	east.WaitForLog("a region takes no reports")
	awaitLeft([]member{east}, "global", 24)
	awaitLeft([]member{west}, "global", 34)
	if east.Metric("rate_limit_region_lag_seconds", "region", "west") == 0 {
		t.Error("the lag does not show")
	}
	t.Run("the console shows it", func(t *testing.T) {
		b := openBrowser(t, east.AdminURL)
		b.visit("Fleet and store")
		b.see("td", "west")
		b.see("td", "unreachable")
	})

	toEast.SetCut(false)
	toWest.SetCut(false)
	awaitLeft([]member{east, west}, "global", 14)

	west.Kill()
	west = start(westRedis, "west", westAddr, "east="+toEast.Addr)
	west.admits(14, 20, "global")
	awaitLeft([]member{east}, "global", 0)
	east.admits(0, 5, "global")
}

func TestARegionTakesOnlyItsPeersWellFormedMessages(t *testing.T) {
	t.Parallel()
	ca, addr := testenv.NewCA(t), testenv.FreeAddr(t)
	east := startMember(t, regionRules, regionFlags(ca, "east", addr, "west="+testenv.FreeAddr(t))...)
	post := func(cert testenv.Cert, from, to string, body []byte) int {
		transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: ca.Pool(), Certificates: []tls.Certificate{cert.TLS}}}
		defer transport.CloseIdleConnections()
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+addr+"/v1/spending", bytes.NewReader(body))
		req.Header = http.Header{"Weir-From-Region": {from}, "Weir-To-Region": {to}}
		resp, err := transport.RoundTrip(req)
		if err != nil {
			return 0
		}
		defer resp.Body.Close()
		return resp.StatusCode
	}
	peer, junk := ca.Client(), []byte("junk")
	for why, c := range map[string][2]int{
		"another authority's certificate": {post(testenv.NewCA(t).Client(), "west", "east", junk), 0},
		"an unknown region":               {post(peer, "north", "east", junk), http.StatusForbidden},
		"meant for another":               {post(peer, "west", "north", junk), http.StatusMisdirectedRequest},
		"too large":                       {post(peer, "west", "east", make([]byte, 257<<10)), http.StatusRequestEntityTooLarge},
		"malformed":                       {post(peer, "west", "east", junk), http.StatusBadRequest},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: status %d, want %d", why, c[0], c[1])
		}
	}
	east.awaitMetric(3, "rate_limit_peer_messages_total", "result", "rejected")
	east.awaitMetric(1, "rate_limit_peer_messages_total", "result", "malformed")
	east.admits(60, 61, "global")
}
