package checkup

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-ratelimit/weir/internal/network/redisconn"
)

// rightsScript tries each command of ARGV on a string that it then removes, and returns those that
// are denied or unknown. The commands for other types get as far as WRONGTYPE, which is far enough.
const rightsScript = `
redis.call('SET', KEYS[1], '', 'EX', '10')
local missing = {}
for _, line in ipairs(ARGV) do
  local words = {}
  for word in line:gmatch('%S+') do table.insert(words, word) end
  table.insert(words, 2, KEYS[1])
  local needed = words[1] ~= 'pttl' or not redis.REDIS_VERSION_NUM -- see extend in take.lua
  local reply = needed and redis.pcall(unpack(words))
  if type(reply) == 'table' and reply.err and not reply.err:find('WRONGTYPE') then table.insert(missing, line) end
end
redis.call('DEL', KEYS[1])
return missing`

// Commands with their arguments, less the key.
const (
	expire           = "expire 10"
	pexpireat        = "pexpireat 1" // this removes the string, so it comes last
	pttl             = "pttl"
	hdel             = "hdel f"
	hget             = "hget f"
	hmget            = "hmget f"
	hset             = "hset f v"
	lpush            = "lpush v"
	lrange           = "lrange 0 0"
	lrem             = "lrem 0 v"
	ltrim            = "ltrim 0 0"
	zadd             = "zadd 0 m"
	zcard            = "zcard"
	zcount           = "zcount 0 0"
	zlexcount        = "zlexcount - +"
	zrange           = "zrange 0 0"
	zrem             = "zrem m"
	zremrangebylex   = "zremrangebylex - +"
	zremrangebyscore = "zremrangebyscore 0 0"
)

var commandsToTry = []any{
	expire, pttl, hdel, hget, hmget, hset, lpush, lrange, lrem, ltrim,
	zadd, zcard, zcount, zlexcount, zrange, zrem, zremrangebylex, zremrangebyscore, pexpireat,
}

// A need is the commands that a feature uses beyond those of a plain charge, and what is lost without them.
type need struct {
	used     bool
	commands []string
	loss     string
	instead  string // another cure, if there is one
}

func needs(uses Uses) []need {
	return []need{
		{true, []string{pexpireat, pttl}, "refusals fail, so limits are not shared", ""},
		{true, []string{expire, lpush, lrange, ltrim}, "other replicas do not hear of resets and refunds", ""},
		{uses.Bans, []string{hdel, hget, hset, zadd, zcard, zcount, zrange, zrem}, "bans are not shared", ""},
		{uses.Holds, []string{zadd, zlexcount, zrange, zrem, zremrangebylex}, "concurrent and settled limits fail", ""},
		{uses.ReplicaCount, []string{expire, zadd, zcard, zremrangebyscore}, "replicas cannot be counted for --fallback-share fair", ""},
		{
			uses.Changes, []string{hdel, hmget, hset, lpush, lrange, lrem, ltrim, zadd, zcard, zrange, zremrangebyscore},
			"run-time changes and replicas' reports fail", ", or keep them in PostgreSQL with --control-db",
		},
	}
}

// tryRights finds the commands that only a refusal, a hold, a ban or a change would otherwise show to be missing.
func (e *exam) tryRights(ctx context.Context) error {
	missing, err := e.client.Eval(ctx, rightsScript, []string{e.scratchKey()}, commandsToTry...).StringSlice()
	for _, n := range needs(e.uses) {
		var names []string
		for _, command := range n.commands {
			if slices.Contains(missing, command) {
				names = append(names, strings.ToUpper(strings.Fields(command)[0]))
			}
		}
		if n.used && len(names) > 0 {
			e.found(Problem, Rights, "without "+strings.Join(names, ", ")+", "+n.loss, grantRights+n.instead)
		}
	}
	return err
}

// scratchKey returns a new name in one of the primary's slots.
func (e *exam) scratchKey() string {
	tag := 0
	for !e.slots.Has(redisconn.Slot([]byte(strconv.Itoa(tag)))) {
		tag++
	}
	return e.redis.ScratchKey() + "{" + strconv.Itoa(tag) + "}"
}
