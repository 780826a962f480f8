// Package limiter is Weir, for use inside a Go program. It has the
// server's fast path and failure policies, and shares buckets with any server
// on the same Redis and rules.
//
// [Open] a Limiter once, and close it at exit so that leased tokens go back.
// With the zero [Config] its buckets are in memory; give it a Redis URL to
// share them between processes. Then ask in one of two ways:
//
//   - [Limiter.Take] needs no rule file. Each [Demand] names a key, a limit and a cost.
//   - [Limiter.Check] finds the limits of a [Request] in the rules from [Limiter.SetRules].
//
// Either charges all its buckets or none, and returns a [Decision], which also
// knows the headers and the body of an HTTP answer. A failing Redis is no
// error: each limit's policy decides, by default as if this process were alone.
//
// A request that meets a [Concurrent] limit, or one that settles estimates, gets a
// [Hold], which it must end. [Limiter.Wait] is Take that blocks until there is room.
// [Limiter.Usage] says how much of its limits a client has used.
//
// That is all that most programs need. [Limiter.CheckInto] and
// [Limiter.CheckBatch] are Check for those that count allocations and round
// trips. [Limiter.Inspect], [Limiter.Reset], [Limiter.Bans], [Limiter.Lift] and
// [Limiter.Stats] are for operators' tools, and [New] is for a store of your own.
//
// Package httplimit wraps a Limiter as net/http middleware, and package grpclimit as gRPC interceptors.
package limiter
