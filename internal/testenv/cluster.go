package testenv

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Cluster is three shards. Each has a third of the slots, in order.
// It declares no node dead until FailOver, so a busy machine causes no election.
type Cluster struct {
	URL       string
	Primaries []*Redis
	Replicas  []*Redis // of the primary with the same index

	t testing.TB
}

// StartCluster starts a Cluster of three primaries with no replicas.
func StartCluster(t testing.TB) *Cluster {
	t.Helper()
	return startCluster(t, 3)
}

// StartReplicatedCluster starts a Cluster of six nodes.
func StartReplicatedCluster(t testing.TB) *Cluster {
	t.Helper()
	return startCluster(t, 6)
}

func startCluster(t testing.TB, size int) *Cluster {
	t.Helper()
	const shards, slots = 3, 16384
	var nodes []*Redis
	for i := range size {
		bus := Port(FreeAddr(t))
		node := StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-node-timeout", "2000",
			"--cluster-require-full-coverage", "no", "--cluster-replica-validity-factor", "0",
			"--cluster-allow-replica-migration", "no", "--repl-diskless-sync-delay", "0")
		node.Do("cluster", "set-config-epoch", i+1)
		if i < shards {
			node.Do("cluster", "addslotsrange", i*slots/shards, (i+1)*slots/shards-1)
		}
		for _, other := range nodes {
			other.Do("cluster", "meet", "127.0.0.1", Port(node.Addr), bus)
		}
		nodes = append(nodes, node)
	}
	c := &Cluster{URL: "redis+cluster://" + nodes[0].Addr, Primaries: nodes[:shards:shards], Replicas: nodes[shards:], t: t}
	for i, replica := range c.Replicas {
		id := c.Primaries[i].id()
		replica.await(id, "cluster", "nodes")
		replica.Do("cluster", "replicate", id)
	}
	for _, replica := range c.Replicas {
		replica.await("master_link_status:up", "info", "replication")
	}
	for _, node := range nodes {
		Eventually(t, "the nodes to know each other", func() bool {
			known := node.Do("cluster", "nodes")
			return strings.Count(known, "master") == shards && strings.Count(known, "slave") == len(c.Replicas)
		})
		node.await("cluster_slots_ok:"+strconv.Itoa(slots), "cluster", "info")
		node.await("cluster_state:ok", "cluster", "info")
	}
	c.setNodeTimeout(int(patience.Milliseconds()))
	return c
}

func (r *Redis) id() string { return r.Do("cluster", "myid") }

func (c *Cluster) setNodeTimeout(milliseconds int) {
	for _, node := range slices.Concat(c.Primaries, c.Replicas) {
		if node != nil {
			node.Do("config", "set", "cluster-node-timeout", milliseconds)
		}
	}
}

// Locate returns a key's slot, and the shard that had it at the start.
func (c *Cluster) Locate(key string) (slot, shard int) {
	c.t.Helper()
	slot, err := strconv.Atoi(c.Primaries[0].Do("cluster", "keyslot", key))
	if err != nil {
		c.t.Fatal(err)
	}
	return slot, (3*slot + 2) / 16384
}

// FailOver kills a shard's primary if it still runs, and returns the time of its replica's election.
func (c *Cluster) FailOver(shard int) time.Time {
	c.t.Helper()
	c.Primaries[shard].Kill()
	c.Primaries[shard], c.Replicas[shard] = c.Replicas[shard], nil
	c.setNodeTimeout(1000)
	defer c.setNodeTimeout(int(patience.Milliseconds()))
	return c.Primaries[shard].await("role:master", "info", "replication")
}

// A Migration is a slot on its way from one shard to another.
type Migration struct {
	cluster  *Cluster
	slot     int
	from, to *Redis
}

// Migrate begins to move a slot. Its keys stay where they are, and new ones are made on the other side.
func (c *Cluster) Migrate(slot, from, to int) *Migration {
	c.t.Helper()
	m := &Migration{c, slot, c.Primaries[from], c.Primaries[to]}
	m.to.Do("cluster", "setslot", slot, "importing", m.from.id())
	m.from.Do("cluster", "setslot", slot, "migrating", m.to.id())
	return m
}

// MoveKey moves one key, and reports false if none is left.
func (m *Migration) MoveKey() bool {
	m.cluster.t.Helper()
	key := m.from.Do("cluster", "getkeysinslot", m.slot, 1)
	if key != "" {
		m.from.Do("migrate", "127.0.0.1", Port(m.to.Addr), key, 0, patience.Milliseconds())
	}
	return key != ""
}

// Finish moves the other keys, and hands the slot over.
func (m *Migration) Finish() {
	m.cluster.t.Helper()
	for moved := true; moved; {
		moved = m.MoveKey()
	}
	for _, node := range slices.Concat([]*Redis{m.to, m.from}, m.cluster.Primaries) {
		node.Do("cluster", "setslot", m.slot, "node", m.to.id())
	}
}
